"""The code blocks, tables, links and anchors of the manual's pages."""

import re
from collections import Counter
from typing import NamedTuple

from paths import REPOSITORY

DOCS = REPOSITORY / "docs"
CODE_BLOCK = re.compile(r'^```(\w*)(?: title="(.*?)")?\n(.*?)^```', re.DOTALL | re.MULTILINE)
LINK = re.compile(r"\[([^][]*)\]\(([^)\s]+)\)")


class CodeBlock(NamedTuple):
    language: str
    title: str
    """The path under which the reader saves the code, or empty."""
    code: str


def list_pages():
    return [REPOSITORY / "README.md", *sorted(DOCS.glob("*.md"))]


def read_code_blocks(page):
    return [CodeBlock(*groups) for groups in CODE_BLOCK.findall(page.read_text())]


def read_code(page, language):
    """Return the code of each block in `language`."""
    return [block.code for block in read_code_blocks(page) if block.language == language]


def read_prose(page):
    return CODE_BLOCK.sub("", page.read_text())


def read_tables(page):
    """Return each table as a list of rows, which map the headings to the cells."""
    tables = []
    for text in re.findall(r"(?:^\|.*\n)+", read_prose(page), re.MULTILINE):
        headings, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines())
        tables.append([dict(zip(headings, row, strict=True)) for row in rows])
    return tables


def list_local_links(page):
    return [target for _, target in LINK.findall(read_prose(page)) if not target.startswith(("http:", "https:"))]


def list_anchors(page):
    """Return the anchors that GitHub gives the headings. A repeated one gets the suffix -1, -2 and so on."""
    headings = (LINK.sub(r"\1", heading) for heading in re.findall(r"^#+ (.*)", read_prose(page), re.MULTILINE))
    counts = Counter(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)
    return [f"{anchor}-{index}" if index else anchor for anchor, count in counts.items() for index in range(count)]

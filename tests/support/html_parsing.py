"""A minimal document tree, for reading HTML pages and their tables."""

import json
from dataclasses import dataclass, field
from html.parser import HTMLParser

HOSTILE_TEXT = r"""=_<img src=x onerror=alert(1)></script>$x^$ \input{a} 50% & #1 | *b* [c](d) "e" ~f {{7*7}}"""
"""It has the special characters of HTML, LaTeX, Markdown, Jinja, mathtext and spreadsheets."""
_VOID_TAGS = {"meta", "link", "img", "input", "br"}


@dataclass
class Element:
    tag: str
    attributes: dict
    children: list = field(default_factory=list)

    @property
    def text(self):
        return "".join(child if isinstance(child, str) else child.text for child in self.children)

    def iter_descendants(self):
        for child in self.children:
            if isinstance(child, Element):
                yield child
                yield from child.iter_descendants()

    def find_all(self, *tags):
        return [element for element in self.iter_descendants() if element.tag in tags]

    def get_by_id(self, element_id):
        (element,) = (one for one in self.iter_descendants() if one.attributes.get("id") == element_id)
        return element


class _TreeBuilder(HTMLParser):
    def __init__(self):
        super().__init__()
        self.stack = [Element("", {})]

    def handle_starttag(self, tag, attrs):
        element = Element(tag, dict(attrs))
        self.stack[-1].children.append(element)
        if tag not in _VOID_TAGS:
            self.stack.append(element)

    def handle_endtag(self, tag):
        assert self.stack.pop().tag == tag

    def handle_data(self, data):
        self.stack[-1].children.append(data)


def parse_html(source):
    """Return the root element of `source`, which is HTML text or a path."""
    builder = _TreeBuilder()
    builder.feed(source if isinstance(source, str) else source.read_text(encoding="utf-8"))
    return builder.stack[0]


def list_section_ids(page):
    return [section.attributes["id"] for section in page.find_all("section")]


def read_clip_table_columns(page):
    """Return the JSON columns of the table of scenes, by heading."""
    (script,) = page.get_by_id("scenes").find_all("script")
    return {column["heading"]: column for column in json.loads(script.text)["columns"]}


def read_table(page, element_id):
    """Return each row's cells by heading. A row's key is its label, or the tuple of its group's and its own labels."""
    header, *rows = page.get_by_id(element_id).find_all("tr")
    table = {}
    group_labels = []
    for row in rows:
        labels = [cell.text for cell in row.find_all("th")]
        cells = [cell.text for cell in row.find_all("td")]
        if cells:
            headings = [cell.text for cell in header.find_all("th")[len(labels) :]]
            key = (*group_labels, *labels)
            table[key if len(key) > 1 else key[0]] = dict(zip(headings, cells, strict=True))
        else:
            group_labels = labels
    return table

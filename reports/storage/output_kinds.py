"""The signatures by which a command recognises its earlier output. Those of released versions must keep matching."""

from pathlib import Path

from ...scenes.common.hashing import compute_fingerprint
from ...scenes.common.outputs import OutputKind

_DOCUMENT_HEAD = r"<!doctype html>\s*<html[^>]*>\s*<head>(?:\s*<(?:meta|link) [^>]*>)*\s*"
_REPORT_HEADER = _DOCUMENT_HEAD + r"<title>[^<]* · seldbench</title>.*?</header>\s*"
_COMPARISON_SECTION = r'\s*<style>[^<]*</style>\s*</head>\s*<body>\s*<section class="seld-board"'

REPORT = OutputKind.from_signature("seldbench report", _REPORT_HEADER + "<nav>")
CLIP_PAGE = OutputKind.from_signature("seldbench clip page", _REPORT_HEADER + "<main>")
HISTORY = OutputKind.from_signature(
    "seldbench history page", _DOCUMENT_HEAD + "<title>History</title>" + _COMPARISON_SECTION
)
VERDICT_MARKDOWN = OutputKind.from_signature(
    "seldbench verdict in Markdown", r"## seldbench: (?:passed all|FAILED \d+ of) \d+ checks"
)
VERDICT_JUNIT = OutputKind.from_signature("seldbench verdict in JUnit XML", '<testsuites name="seldbench compare"')

LEADERBOARD_FILES = {
    suffix: OutputKind.from_signature("seldbench leaderboard", pattern)
    for suffix, pattern in {
        "html": _DOCUMENT_HEAD + "<title>Leaderboard: [^<]*</title>" + _COMPARISON_SECTION,
        "parquet": "PAR1(?=.*best_rank)(?=.*apart_from_next)",
        "json": r'\{\s*"name": .*"ranked_by": \[',
        "md": r"## Leaderboard: [^\n]*\s+Test data: [^\n]* Ranked by ",
    }.items()
}

_CHECKSUM_PREFIX = "% seldbench checksum "
_LATEX_WITHOUT_CHECKSUM = OutputKind.from_signature(
    "seldbench export",
    r"% Needs \\usepackage\{adjustbox,booktabs\}\s*\\begin\{table\*\}.*\. Data: .*\\end\{table\*\}\s*\Z",
)


def append_checksum(latex: str) -> str:
    """Add the comment that distinguishes an exported table from one that was edited for a paper."""
    return f"{latex}{_CHECKSUM_PREFIX}{compute_fingerprint(latex)}\n"


def _is_unmodified_latex(path: Path) -> bool:
    text = path.read_text(encoding="utf-8", errors="replace")
    latex, separator, _ = text.rpartition(_CHECKSUM_PREFIX)
    return text == append_checksum(latex) if separator else _LATEX_WITHOUT_CHECKSUM.matches(path)


# Matplotlib dates its files by default, and the exported figures are undated.
EXPORTED_FILES = {
    suffix: OutputKind.from_signature("seldbench export", pattern)
    for suffix, pattern in {
        "pdf": r"%PDF(?!.*/CreationDate).*/Creator \(Matplotlib",
        "svg": r"<\?xml(?!.*<dc:date>)(?=.*>Matplotlib v).*>Data:",
        "csv": r"[^\n]*,[Dd]ata\r?\n",
        "md": r"(?:\|[^\n]*\n)+\r?\n[^\n]*\. Data: [^\n]*\n\Z",
    }.items()
} | {"tex": OutputKind("seldbench export, or was edited", _is_unmodified_latex)}

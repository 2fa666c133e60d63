"""Markdown tables."""


def format_table(headings, rows):
    """Return a table of `rows`, whose cells are Markdown text that may contain line breaks and bars."""

    def format_row(cells):
        return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"

    return "\n".join([format_row(headings), "|---" * len(headings) + "|", *map(format_row, rows)])

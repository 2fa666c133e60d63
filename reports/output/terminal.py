"""Format tables as plain text. No cell is wrapped or truncated, so a table stays intact when it is piped or pasted."""

from collections.abc import Collection, Sequence

from rich.cells import cell_len

from .formatting import escape_control_characters


def format_table(rows: Sequence[Sequence[str]], left_aligned: Collection[int] = (0,)) -> str:
    """Return `rows` as aligned columns, without a final newline. Control characters are escaped.

    Args:
        rows: The header, then the body. All rows have the same length.
        left_aligned: The indices of the text columns. The others are right-aligned.
    """
    columns = [
        _pad_column(list(map(escape_control_characters, cells)), index in left_aligned)
        for index, cells in enumerate(zip(*rows, strict=True))
    ]
    return "\n".join("  ".join(cells).rstrip() for cells in zip(*columns, strict=True))


def format_split_table(rows: Sequence[Sequence[str]], max_width: int) -> str:
    """Return `rows` as consecutive tables that fit `max_width` where possible. Each repeats the first column."""
    first_column, *columns = zip(*rows, strict=True)
    groups = [[first_column]]
    for column in columns:
        if len(groups[-1]) > 1 and _measure_width([*groups[-1], column]) > max_width:
            groups.append([first_column])
        groups[-1].append(column)
    return "\n\n".join(format_table(list(zip(*group, strict=True))) for group in groups)


def _measure_width(columns: Sequence[Sequence[str]]) -> int:
    return max(map(cell_len, format_table(list(zip(*columns, strict=True))).splitlines()))


def _pad_column(cells: Sequence[str], is_left_aligned: bool) -> list[str]:
    """Pad `cells` to one width on a terminal, where a wide character occupies two columns."""
    widths = [len(cell) if cell.isascii() else cell_len(cell) for cell in cells]
    column_width = max(widths)
    paddings = (" " * (column_width - width) for width in widths)
    return [cell + pad if is_left_aligned else pad + cell for cell, pad in zip(cells, paddings, strict=True)]

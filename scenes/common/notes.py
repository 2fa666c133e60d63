"""Join the notes of several systems or repeats."""

from collections.abc import Iterable, Mapping


def merge_notes(notes_by_name: Mapping[str, Iterable[str | None]]) -> list[str]:
    """Return each distinct note once, without None. A note that only some names have starts with those names."""
    names_by_note: dict[str, list[str]] = {}
    for name, notes in notes_by_name.items():
        for note in filter(None, notes):
            names_by_note.setdefault(note, []).append(name)
    return [
        note if len(names) == len(notes_by_name) else f"{', '.join(names)}: {note}"
        for note, names in names_by_note.items()
    ]

"""Write the JSON files of DCASE 2026."""

import json


def create_square(x, y, size=36, frame=0, label=0, **fields):
    """Return an item with the energy 1 at (x, y), which falls to 0.5 at the corners of a square around it."""
    corners = [[(x + dx * size / 2) % 360, y + dy * size / 2, 0.5] for dx in (-1, 1) for dy in (-1, 1)]
    return {"metadata_frame_index": frame, "category_id": label, "segmentation": [[[x, y, 1], *corners]], **fields}


def write_items(directory, items_by_clip, suffix=""):
    directory.mkdir(parents=True, exist_ok=True)
    for name, items in items_by_clip.items():
        (directory / f"{name}{suffix}.json").write_text(json.dumps({"annotations": items}))
    return directory

"""Small run directories of simulated counts, from the model that the scripts in .ci/speed use."""

import json
import shutil
from html.parser import HTMLParser

import numpy as np
import pandas as pd
from simulated_counts import PAPER_CATALOGUE, simulate_scene_counts, write_scene_run

from seldbench.benchmark import score

_IS_CANDIDATE = PAPER_CATALOGUE["snr_db"].isin([-10, 10]) | (PAPER_CATALOGUE["scene"] == 1)
CATALOGUE = PAPER_CATALOGUE[_IS_CANDIDATE].groupby(["mode", "snr_db"], dropna=False).head(1)
CLASS_COUNT = 5


def simulate_system(system_seed=0, file_count=6, has_directions=True, **options):
    counts = simulate_scene_counts(CATALOGUE, CLASS_COUNT, file_count, system_seed, **options)
    return counts | {"undirected": np.full_like(counts["undirected"], not has_directions)}


def write_systems(directory, systems, /, **fields):
    """Write a run. A system is a result of `simulate_system`, or a dict of those by condition."""
    by_condition = {name: one if "baseline" in one else {"baseline": one} for name, one in systems.items()}
    return write_scene_run(directory, CATALOGUE, by_condition, **fields)


def copy_run(source, destination, **fields):
    """Copy a run directory, and replace `fields` in its run.json."""
    shutil.copytree(source, destination)
    (destination / "run.json").write_text(json.dumps(json.loads((source / "run.json").read_bytes()) | fields))
    return destination


def score_angular_errors(errors, output_directory, **options):
    """Score one single-frame clip per angular error. Clips alternate between 4 rooms."""
    names = [f"fold6_room{index % 4}_mix{index:03}" for index in range(len(errors))]
    reference = pd.DataFrame({"file": names, "frame": 1, "class": 0, "azimuth": 0, "elevation": 0})
    score(reference, reference.assign(azimuth=errors), edition=2021, out=output_directory, **options)
    return output_directory


def list_html_names(html):
    """Return the name of every element and attribute."""
    names, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: names.extend([tag, *dict(attributes)])
    parser.feed(html)
    return names

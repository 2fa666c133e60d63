"""Shortened labels, and the wording of slices and conditions."""

from pathlib import Path

import pytest
from fabricated_runs import create_condition
from hypothesis import given
from hypothesis import strategies as st

from seldbench.reports.output.factors import format_condition, format_slice
from seldbench.reports.output.labels import shorten_labels, shorten_paths


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["short", "quite a long one"], ["short", "quite a l…"]),
        (["nightly-build-101", "nightly-build-102", "a"], ["…build-101", "…build-102", "a"]),
        (["nightly-build-101/out/run", "nightly-build-102/out/run"], ["…uild-101…", "…uild-102…"]),
    ],
)
def test_long_labels_keep_what_distinguishes_them(labels, expected):
    assert shorten_labels(labels, 10) == expected


@given(st.lists(st.text("ab", max_size=20), unique=True, max_size=12))
def test_shortened_labels_are_distinct(labels):
    shortened = shorten_labels(labels, 8)
    assert len(set(shortened)) == len(labels)
    assert all(len(label) <= 8 for label in shortened)


def test_paths_keep_as_many_parents_as_distinguish_them():
    paths = ["/a/ci-1/run", "/a/ci-2/run", "/a/x/out/old", "/a/y/out/old", "/a/best", "/a/best"]
    expected = ["ci-1/run", "ci-2/run", "x/out/old", "y/out/old", "best", "best"]
    assert list(map(Path, shorten_paths(list(map(Path, paths))))) == list(map(Path, expected))


def test_slices_and_conditions_have_names_and_units():
    assert format_slice("n_sources", "2") == "Number of sources: 2"
    assert format_slice("snr_db", "-10") == "SNR: -10 dB"
    assert format_slice("event_speed", "60 or more") == "Event speed: 60°/s or more"
    assert format_slice("my_factor", "x") == "my_factor: x"
    assert format_condition(create_condition("rt60", 0.8)) == "Reverberation time: 0.8 s"
    assert format_condition(create_condition("azimuth_error")) == "Azimuth error: random"

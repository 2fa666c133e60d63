"""DCASE 2026 against the values of the organisers' final script."""

import json

import pytest

from seldbench import score

KEYS = {"map": "mAP", "ap50": "AP50", "ap75": "AP75", "pearson_r": "pearson_r"}


@pytest.mark.parametrize("case", ["2026", "2026-dense"])
def test_official_values_equal_those_of_the_script(shared, case):
    directory = shared / "reference/scoring" / case
    expected = json.loads((directory / "expected.json").read_text())
    actual = score(directory / "reference", directory / "predictions", edition=2026).to_dict()
    for average in ("macro", "micro"):
        for name, key in KEYS.items():
            assert actual[average]["official"][name] == pytest.approx(expected[f"{average}_{key}"], abs=1e-6)
    for values, expected_values in zip(actual["classes"].values(), expected["per_class"].values(), strict=True):
        for name, key in KEYS.items():
            assert values["official"][name] == pytest.approx(expected_values[key], abs=1e-6)

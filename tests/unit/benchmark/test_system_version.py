"""The `version` of a system's entry is compared as text."""

import datetime

import pytest

from seldbench.benchmark.config import load_benchmark, parse_overrides


@pytest.mark.parametrize("text", ["1.10", "007", "1e3", "2027-01-09", "true", "v2"])
def test_version_is_kept_as_typed(project, text):
    for systems in (f"[{{use: fullstream, version: {text}}}]", f"{{use: fullstream, version: {text}}}"):
        assert (
            load_benchmark(project.write_file("b.yaml", f"systems: {systems}")).select_systems()[0].spec.version == text
        )
    overrides = parse_overrides(["systems=[{use: fullstream}]", f"systems.0.version={text}"])
    assert load_benchmark("demo", overrides).select_systems()[0].spec.version == text


def test_version_may_be_a_date_object():
    systems = [{"use": "fullstream", "version": datetime.date(2027, 1, 9)}]
    assert load_benchmark("demo", {"systems": systems}).select_systems()[0].spec.version == "2027-01-09"

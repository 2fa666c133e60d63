import pytest
from comparison_cases import copy_run, simulate_system, write_systems

from seldbench.reports.folder import open_run
from seldbench.reports.results import Results
from seldbench.scenes.common.errors import IncomparableRunsError


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return write_systems(tmp_path_factory.mktemp("results") / "run", {"mine": simulate_system(file_count=1)})


def load_results(*paths):
    return Results([open_run(path) for path in paths])


def test_equal_names_are_disambiguated_by_run_name_and_then_by_path(run, tmp_path):
    oracle = copy_run(run, tmp_path / "other", systems=[{"name": "mine", "oracle": True}])
    assert [system.label for system in load_results(run, run).systems] == ["mine"]
    results = load_results(run, oracle)
    assert [system.label for system in results.systems] == ["mine (run)", "mine (other)"]
    assert results.read_table("summary")["system"].unique().tolist() == ["mine (run)", "mine (other) (oracle-assisted)"]
    same_name = copy_run(run, tmp_path / "run")
    assert [system.label for system in load_results(run, same_name).systems] == [f"mine ({run})", f"mine ({same_name})"]


def test_names_with_equal_display_get_number(run, tmp_path):
    results = load_results(copy_run(run, tmp_path / "run", systems=[{"name": "a\n"}, {"name": r"a\n"}]))
    assert [system.display_label for system in results.systems] == [r"a\n", r"a\n #2"]


def test_different_fingerprints_are_rejected(run, tmp_path):
    other = copy_run(run, tmp_path / "other", fingerprints={"seed": "0", "metric version": "2"})
    with pytest.raises(IncomparableRunsError, match=r"differ in metric version \(none and 2\)"):
        load_results(run, other)


def test_condition_must_agree_between_any_two_runs_that_have_it(run, tmp_path):
    noise = {"name": "noise", "kind": "diffuse_noise", "description": ""}
    others = [copy_run(run, tmp_path / name, conditions=[noise | {"fingerprint": name}]) for name in "ab"]
    assert [condition.name for condition in load_results(run, others[0]).conditions] == ["noise"]
    with pytest.raises(IncomparableRunsError, match=r"condition 'noise' \(equal settings, but the content"):
        load_results(run, *others)


def test_hashes_are_described_by_settings(run, tmp_path):
    runs = [
        copy_run(
            run, tmp_path / digit, fingerprints={"room": digit * 20}, settings={"room": {"rt60": rt60}, "name": digit}
        )
        for digit, rt60 in (("a", 0.2), ("b", 0.8))
    ]
    with pytest.raises(IncomparableRunsError, match=r"differ in room \(room.rt60 0.2 and 0.8\)$"):
        load_results(*runs)

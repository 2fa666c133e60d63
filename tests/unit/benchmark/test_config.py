from pathlib import Path

import pytest

from seldbench.benchmark import InputError, list_scenes, run
from seldbench.benchmark.config import BENCHMARK_DIRECTORY, load_benchmark, parse_overrides
from seldbench.benchmark.plan import create_plan


@pytest.mark.parametrize("path", sorted(BENCHMARK_DIRECTORY.glob("*.yaml")), ids=lambda path: path.stem)
def test_bundled_benchmarks_are_valid(path):
    benchmark = load_benchmark(path.stem)
    assert {system.spec.is_built_in for system in benchmark.select_systems()} == {True}
    assert list_scenes(benchmark.find_catalogue())


def test_grid_expands_to_named_variants(project):
    entry = project.write_plugin("mine", "pass") | {"params": {"c": 0}, "grid": {"a": [1, 2], "b": ["x"]}}
    benchmark = load_benchmark(project.write_benchmark(entry, "fullstream"))
    assert [(system.spec.name, system.spec.params) for system in benchmark.select_systems(["mine"])] == [
        ("mine[a=1,b=x]", {"c": 0, "a": 1, "b": "x"}),
        ("mine[a=2,b=x]", {"c": 0, "a": 2, "b": "x"}),
    ]
    selected = benchmark.select_systems(["mine[a=2,b=x]", "segregated", "mine.py:System"])
    assert [system.spec.name for system in selected] == ["mine[a=2,b=x]", "segregated", "System"]


def test_paths_are_relative_to_file_and_overrides_to_working_directory(project):
    path = project.write_file("inner/bench.yaml", "sounds: a")
    assert load_benchmark(path).get_base_directory("sounds") == Path.cwd() / "inner"
    assert load_benchmark(path, parse_overrides(["sounds=b"])).get_base_directory("sounds") == Path.cwd()


def test_overrides_are_yaml_at_dotted_keys():
    overrides = parse_overrides(["size.min_seconds=1e1", "conditions.count_error=[-1, 2]", "systems.1=segregated"])
    settings = load_benchmark("demo", overrides).settings
    assert settings.size.min_seconds == 10
    assert settings.size.test_files_per_class == 2
    assert settings.conditions.count_error == [-1, 2]
    assert settings.systems[1].use == "segregated"


@pytest.mark.parametrize(
    ("text", "overrides", "message"),
    [
        (
            "seed: 0\nsize:\n  min_secs: 3",
            {},
            r"b.yaml, line 3: size.min_secs: unknown key; did you mean 'min_seconds'",
        ),
        ("systems:\n- fullstream\n- segregate", {}, "line 3: systems.1: unknown system.*did you mean 'segregated'"),
        ("\ncatalogue: trowitzsch", {}, "line 2: catalogue:.*did you mean 'trowitzsch2019'"),
        ("seed: 1\nsounds: nowhere", {}, "line 2: sounds:.*nowhere does not exist"),
        ("sounds: nigens", {}, "line 1: sounds:.*data fetch nigens"),
        ("systems: [fullstream, fullstream]", {}, "two systems are called 'fullstream'"),
        ("systems: [helpers.py]", {}, "name the class too"),
        ("systems: [gone.py:A]", {}, "gone.py: no such file"),
        ("systems: [helpers.py:Loud]", {}, "systems.0: .*helpers.py has no 'Loud'"),
        ("systems: [{use: fullstream, params: {max_sample: 9}}]", {}, "did you mean 'max_samples'"),
        ("systems: [{name: a, command: python a.py}]", {}, "command: Input should be a valid list"),
        ("systems: [{name: a, command: [python a.py]}]", {}, "give each argument as its own item"),
        ("seed: 0", {"size.min_second": 1}, "--set size.min_second: unknown key; did you mean 'min_seconds'"),
        ("seed: 0", {"seed.x.y": 1}, "--set seed.x.y: .*b.yaml"),
        ("sample_rate: 96000", {}, "line 1: sample_rate: .*less than or equal to 48000"),
        (
            "conditions:\n  rooms:\n    hall: {size: [5, 4, 3], rt: 1}",
            {},
            "line 3: conditions.rooms.hall.rt: unknown key",
        ),
        ("size: {test_files_per_class: 0}", {}, "greater than or equal to 1"),
    ],
)
def test_invalid_benchmark_is_rejected_before_output_is_written(project, text, overrides, message):
    with pytest.raises(InputError, match=message):
        run(project.write_file("b.yaml", text), overrides=overrides, jobs=0)
    assert not (Path.cwd() / "runs").exists()


def test_demo_skips_networks_without_pytorch(monkeypatch):
    monkeypatch.setattr("seldbench.systems.registry.find_spec", lambda name: None)
    plan = create_plan("demo", (), None)
    assert [system.name for system in plan.system_infos] == ["segregated", "fullstream"]
    assert ["[neural]" in note for note in plan.notes] == [True] * 3
    with pytest.raises(InputError, match=r"'smn' needs PyTorch: install seldbench with the extra \[neural\]"):
        create_plan("demo", ["smn"], None)

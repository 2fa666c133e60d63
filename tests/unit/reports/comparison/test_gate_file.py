import pytest
from comparison_cases import copy_run

from seldbench.benchmark import compare
from seldbench.benchmark.config import BenchmarkConfig, load_benchmark, parse_overrides
from seldbench.metrics.dcase.editions import get_edition
from seldbench.metrics.registry import create_annotated_clip_specs
from seldbench.reports.comparison.gate_config import Gate
from seldbench.reports.comparison.gate_file import BENCHMARK_KEYS, read_gate
from seldbench.reports.comparison.gate_validation import validate_gate
from seldbench.scenes.common.errors import InputError

METRICS = [spec for evaluator in create_annotated_clip_specs(get_edition(2023)) for spec in evaluator.metrics]


def load_gate(text, directory):
    (directory / "gate.yaml").write_text(text)
    gate, format_error = read_gate(directory / "gate.yaml")
    validate_gate(gate, METRICS, ["mine"], format_error)
    return gate


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gate:\n  tolerances: {le: 2}\nfloors: {f: 0.6}", "line 3: floors: .*move it under"),
        ("gate: {}\nslices: false", "line 2: slices: .*move it under"),
        ("gate: {}\nflors: {f: 0.6}", "line 2: flors: unknown key; did you mean 'floors'"),
        ("gate: {}\nsystems:\n  mine: {floors: {f: 0.6}}", "line 3: systems.mine.floors: .*move it under"),
        ("gate: {}\nsystems:\n- {use: mine, tolerances: {f: 0.1}}", "systems.0.tolerances: .*move it under"),
        ("gate:\n  tolerance: {}", "line 2.*did you mean 'tolerances'"),
        ("systems: {mine: {slices: false}}", "unknown key"),
        ("systems:\n  mien: {}", "line 2: systems.mien: .*did you mean 'mine'"),
        ("conditions: {noise: {floors: {f: 0.5}}}", "unknown key"),
        ("floors:\n  bac_ws: 0.5", "line 2.*did you mean 'bac_"),
        ("gate:\n  tolerances:\n    bac_ws: null", "line 3: gate.tolerances.bac_ws: .*did you mean 'bac_"),
        ("tolerances:\n  le: 2\n  f:\n", "line 3: tolerances.f: the tolerance is blank"),
        ("gate: {systems: {mine: {tolerances: {f}}}}", "the tolerance is blank"),
        ("floors:\n  f:\n", "line 2: floors.f: .*valid number"),
        ("floors:\ntolerances: {f: 0.1}", "line 1: floors"),
        ("tolerances: {f: -1}", "greater than or equal to 0"),
        ("tolerances: {f: 1%}", "valid number"),
        ("tolerances: {f: 1}", "f must be below 1; got 1; for 1%, write 0.01"),
        ("systems: {mine: {floors: {lr: 80}}}", "lr must be at most 1; got 80; for 80%, write 0.8"),
        ("floors: {le: 181}", "le must be at most 180"),
        ("floors: {er: -1}", "er must be at least 0; got -1"),
        ("floors: {inference_time: -1}", "inference_time must be at least 0"),
        ("tolerances: {azm_err: 180}", "azm_err must be below 180"),
        ("floors: {f: .nan}", "valid number"),
        ("floors: {er: !!float nan}", "finite number"),
        ("tolerances: {er: 1e999}", "finite number"),
    ],
)
def test_invalid_gate_file_is_rejected(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load_gate(text, tmp_path)


def test_valid_limits_are_read_from_benchmark_file(tmp_path):
    text = "systems: [{use: a, params: {floors: 3}}]\ngate: {tolerances: {f: null, lr: ~, er: 2}, floors: {f: 1}}"
    assert load_gate(text, tmp_path) == Gate(tolerances={"f": None, "lr": None, "er": 2}, floors={"f": 1})


def test_benchmark_keys_match_benchmark_schema():
    assert set(BENCHMARK_KEYS) == set(BenchmarkConfig.model_fields)


def test_benchmark_file_rejects_blank_tolerance(tmp_path):
    (tmp_path / "benchmark.yaml").write_text("gate:\n  tolerances:\n    bac_tw:\n")
    with pytest.raises(InputError, match=r"line 3: gate\.tolerances\.bac_tw: the tolerance is blank"):
        load_benchmark(tmp_path / "benchmark.yaml")
    with pytest.raises(InputError, match="blank"):
        parse_overrides(["gate.tolerances.bac_tw="])


def test_gate_file_overrides_stored_gate(runs, tmp_path):
    strict = copy_run(runs["good"], tmp_path / "strict", settings={"gate": {"floors": {"bac_sw": 0.99}}})
    assert not compare(runs["good"], strict).passed
    (tmp_path / "benchmark.yaml").write_text("catalogue: x\ngate:\n  floors: {bac_sw: 0.1}\n")
    assert compare(runs["good"], strict, gate=tmp_path / "benchmark.yaml").passed

"""Which source files each cache key covers."""

from pathlib import Path
from types import SimpleNamespace

import pytest
from paths import REPOSITORY

from seldbench.benchmark.execution import cache_keys
from seldbench.scenes.common import hashing


def clear_caches():
    hashing.hash_source_code.cache_clear()
    cache_keys.hash_model_source.cache_clear()
    cache_keys.hash_prediction_source.cache_clear()
    cache_keys.hash_output_source.cache_clear()


def compute_digests(monkeypatch, edited_path):
    """Return each stage's digest, as if only the file `edited_path` had different content."""
    experiment = SimpleNamespace(run_fields={"fingerprints": {}})
    with monkeypatch.context() as patch:
        patch.setattr(hashing, "hash_file", lambda path: str(path.resolve() == edited_path.resolve()))
        clear_caches()
        try:
            return {
                "model": cache_keys.hash_model_source(),
                "predictions": cache_keys.hash_prediction_source(),
                "references": cache_keys.compute_reference_key(experiment, SimpleNamespace(fingerprint="")),
                "outputs": cache_keys.hash_output_source(),
            }
        finally:
            clear_caches()


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("metrics/blockwise/rates.py", {"outputs"}),
        ("reports/**/*.html", {"outputs"}),
        ("benchmark/evaluation/tables.py", {"outputs"}),
        ("benchmark/cli.py", {"outputs"}),
        ("systems/output_validation.py", {"predictions"}),
        ("systems/segregation/baseline.py", {"model", "predictions"}),
        ("scenes/synthesis/static_mixer.py", {"model", "predictions", "references"}),
        ("benchmark/execution/training_tasks.py", {"model", "predictions", "outputs"}),
        ("benchmark/execution/inference_tasks.py", {"predictions", "references", "outputs"}),
    ],
)
def test_edit_changes_only_dependent_keys(monkeypatch, pattern, expected):
    original = compute_digests(monkeypatch, Path("unrelated"))
    edited = compute_digests(monkeypatch, min(REPOSITORY.glob(pattern)))
    assert {stage for stage in original if edited[stage] != original[stage]} == expected

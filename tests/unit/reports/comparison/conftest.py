import pytest
from comparison_cases import simulate_system, write_systems


@pytest.fixture(scope="package")
def runs(tmp_path_factory):
    """Runs of versions of the system `mine`. The run `two systems` adds `undirected` to the version `good`."""
    directory = tmp_path_factory.mktemp("runs")
    systems_by_run = {
        "good": {"mine": simulate_system()},
        "degraded": {"mine": simulate_system(is_degraded=True)},
        "worse": {"mine": simulate_system(skill=-0.5)},
        "no directions": {"mine": simulate_system(has_directions=False)},
        "two systems": {"mine": simulate_system(), "undirected": simulate_system(1, has_directions=False)},
    }
    return {name: write_systems(directory / name, systems) for name, systems in systems_by_run.items()}

import pytest
from comparison_cases import copy_run, list_html_names, simulate_system, write_systems

from seldbench.reports.comparison.history import history


def test_history_marks_steps_and_breaks(tmp_path):
    by_skill = {
        skill: write_systems(
            tmp_path / f"skill{skill}", {"<script>": simulate_system(has_directions=False, skill=skill)}
        )
        for skill in (0, -1)
    }
    runs = [
        copy_run(
            by_skill[skill],
            tmp_path / str(day),
            date=f"2026-01-0{day}T00:00Z",
            commit=str(day) * 40,
            fingerprints={"seed": seed},
        )
        for day, skill, seed in ((3, -1, "0"), (1, 0, "0"), (4, 0, "1"), (2, 0, "0"))
    ]
    result = history(runs, tmp_path / "history.html")
    assert result.labels == [str(day) * 8 for day in (1, 2, 3, 4)]
    assert {point.run_index for point in result.steps} == {2}
    assert result.breaks == {3: ["seed (0 and 1)"]}
    rows = result.table.query("metric == 'bac_tw'")
    assert rows["step"].iloc[2] == pytest.approx(rows["value"].diff().iloc[2])
    assert len(result.table) == 4 * 3
    names = list_html_names((tmp_path / "history.html").read_text(encoding="utf-8"))
    assert names.count("aria-label") == 3
    assert "script" not in names

from paths import STORED

from seldbench.reports import terminal
from seldbench.reports.folder import open_run


def get_summary_lines(capsys):
    terminal.print_summary(open_run(STORED / "format-1/binaural"))
    return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]


def test_few_systems_have_intervals(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    lines = get_summary_lines(capsys)
    assert "BAC_tw 0.632 [0.562, 0.699] 0.634 [0.558, 0.708]" in lines
    assert "AzmErr 15.0° [6.4, 27.2] –" in lines
    assert "– fullstream: the system gives no directions" in lines


def test_many_systems_have_one_table_per_evaluator(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    monkeypatch.setattr(terminal, "MAX_SYSTEMS_WITH_INTERVALS", 1)
    lines = get_summary_lines(capsys)
    assert lines[lines.index("ER F DE FR MF SA") + 1] == "segregated * 0.908 0.398 1.5° 0.392 0.266 –"
    assert lines[-1] == "Intervals are in the report."

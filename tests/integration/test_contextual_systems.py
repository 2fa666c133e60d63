"""Train and test segregated-plus and segregated-blind."""

from project import get_summary_values

from seldbench.benchmark import run


def test_contextual_systems_learn_and_blind_system_estimates_directions(project):
    names = ["segregated", "segregated-plus", "segregated-blind"]
    result = run(project.write_benchmark(*names), progress=False, report=False, jobs=0)
    assert [system.oracle for system in result.info.systems] == [True, True, False]
    baseline, plus, blind = (get_summary_values(result, name) for name in names)
    assert plus["bapr"] > baseline["bapr"]
    assert plus["bac_sw"] > 0.6
    assert blind["bac_sw"] > 0.6
    assert blind["de"] < 35  # the default head causes front-back confusions, which are large errors
    for name in names:
        scores = result.read_predictions(name)["score"]
        assert scores.between(0.5, 1).all()
        assert scores.nunique() > 10

"""Benchmarks and evaluation for sound event localization and detection (SELD).

    import seldbench

    run = seldbench.run({"catalogue": "check"}, "runs/a", systems=[MySystem()])
    scores = seldbench.score("metadata_dev/", "predictions/", edition=2024)

    clips = seldbench.load_dataset("benchmark.yaml", split="validation")
    metric = seldbench.SeldMetric(edition=2024, classes=clips.classes)
    metric.update([predict(clip) for clip in clips], [clip.events for clip in clips])
    metric.compute()

The API; `help(seldbench.NAME)` describes the parameters:

    run, rescore, score                  produce results: from systems, from a stored run, or from prediction files
    open_run                             read a run's tables, predictions and references
    load_dataset                         a benchmark's clips as a sequence or a PyTorch Dataset
    SeldMetric                           accumulate the DCASE metrics in a validation loop
    accdoa                               encode, decode and compute_adpit_loss, for networks with ACCDOA output
    report, leaderboard, history         present results
    save_baseline, compare               gate a change in CI
    render, show, dry_run, list_scenes   inspect a benchmark
    new_system, check_system             start a system of your own, and test it; list_systems shows the installed ones
    list_data, fetch_data, verify_data   download datasets

Times are in seconds, distances in meters, and angles in degrees: 0 is ahead, and positive is left and up. A function
that takes a run takes its directory or a `Run`. Each name is imported on first use. Invalid input raises `InputError`.
"""

import lazy_loader

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""Random soundscapes in a measured room have the labels that their audio shows."""

import numpy as np
from experiment_cases import build_timelines
from foa_directions import compute_angle, estimate_direction


def test_labels_match_audio_in_s3a_rooms(tmp_path, shared):
    names = ("AudioBooth", "MainChurch", "OldChurch", "Vislab")
    timelines = {
        "random": {"seconds": 10, "overlap": 1},
        "folds": {1: {"sounds": "train", "clips": 1}, 2: {"sounds": "test", "clips": 8}},
        "rooms": [{"file": str(shared / "data" / "s3a" / name), "normalisation": "fuma"} for name in names],
        "level_db": -36,
    }
    errors = []
    for soundscape in build_timelines(tmp_path, timelines).tasks[0].test.sources:
        (audio, sample_rate), events = soundscape.load_audio(), soundscape.load_events()
        for onset, offset, *direction in zip(
            events.onset, events.offset, events.azimuth, events.elevation, strict=True
        ):
            segment = audio[round(onset * sample_rate) : round(offset * sample_rate)]
            errors.append(compute_angle(estimate_direction(segment.T), direction))
    assert len(errors) > 20
    assert np.median(errors) < 15

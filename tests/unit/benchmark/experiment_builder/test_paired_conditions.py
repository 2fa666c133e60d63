"""Each paired condition sets its factor, as measured in the labels, and keeps everything else."""

from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from experiment_cases import build_case, build_timelines, write_recordings, write_tone_bank
from foa_directions import compute_angle

from seldbench.scenes.common.errors import ConfigError

ROOM = {"size": [12, 10, 5], "rt60": 0.2, "position": [5.5, 5.3, 2.2]}
RANDOM = {"seconds": 8, "overlap": 2, "pause_seconds": 0.3, "elevation_range": [-30, 30], "distances": [1, 2]}
FOLDS = {1: {"sounds": "train", "clips": 1}, 2: {"sounds": "test", "clips": 3}}
TIMELINES = {"random": RANDOM, "folds": FOLDS, "rooms": [ROOM], "snr_db": 30, "level_db": -36}
CONDITIONS = {
    "rt60": [0.6],
    "speed": [0, 40],
    "polyphony": [1, 2, 3, 4],
    "separation": [10, 90, 180],
    "distance": [3],
    "same_class": [0, 1],
    "diffuse_noise": [0],
}
SOUND_COLUMNS = ["segment", "label"]
TIME_COLUMNS = ["start", "length", "level_db"]


@pytest.fixture(scope="module")
def sounds(tmp_path_factory):
    return write_tone_bank(tmp_path_factory.mktemp("tones"))


@pytest.fixture(scope="module")
def experiment(tmp_path_factory, sounds):
    return build_timelines(tmp_path_factory.mktemp("paired"), TIMELINES, sounds=sounds, conditions=CONDITIONS)


def get_clips(experiment, condition):
    return next(task.test.sources for task in experiment.tasks if task.condition == condition)


def tabulate_sounds(clips):
    """Return one row for each sound, with its first position."""
    return pd.DataFrame(
        {"clip": clip.name, "noise_seed": clip.noise_seed, **sound.trajectory[0]._asdict(), **sound._asdict()}
        for clip in clips
        for sound in clip.scheduled_sounds
    )


def list_frames(clips):
    """Return the rows of the labels that overlap each frame of 0.1 s."""
    frames = []
    for clip in clips:
        events = pd.DataFrame(clip.load_events().get_columns())
        for frame in range(round(clip.seconds * 10)):
            frames.append(events[(events.onset < (frame + 1) / 10 - 1e-9) & (events.offset > frame / 10 + 1e-9)])
    return frames


def list_separations(clips):
    return [
        [compute_angle(*pair) for pair in combinations(rows[["azimuth", "elevation"]].to_numpy(), 2)]
        for rows in list_frames(clips)
        if len(rows) > 1
    ]


@pytest.mark.parametrize(
    ("condition", "kept_columns"),
    [
        ("rt60=0.6", [*SOUND_COLUMNS, "trajectory"]),
        ("diffuse_noise=0", [*SOUND_COLUMNS, "trajectory"]),
        ("speed=40", [*SOUND_COLUMNS, "azimuth", "elevation", "distance"]),
        ("distance=3", [*SOUND_COLUMNS, "azimuth", "elevation"]),
        ("separation=10", [*SOUND_COLUMNS, "distance"]),
        ("same_class=0", ["trajectory"]),
        ("same_class=1", ["trajectory"]),
    ],
)
def test_condition_keeps_other_draws(experiment, condition, kept_columns):
    baseline, changed = (get_clips(experiment, name) for name in ("baseline", condition))
    columns = ["clip", "noise_seed", *TIME_COLUMNS, *kept_columns]
    pd.testing.assert_frame_equal(tabulate_sounds(changed)[columns], tabulate_sounds(baseline)[columns])
    assert (changed[0].receiver == baseline[0].receiver) == (condition != "rt60=0.6")
    assert (changed[0].snr_db == 30) == (condition != "diffuse_noise=0")
    assert not np.array_equal(changed[0].load_audio()[0], baseline[0].load_audio()[0])


def test_systems_train_once_and_baseline_levels_share_its_clips(experiment):
    assert {id(task.train) for task in experiment.tasks} == {id(experiment.tasks[0].train)}
    equal_conditions = [
        task.condition for task in experiment.tasks if task.fingerprint == experiment.tasks[0].fingerprint
    ]
    assert equal_conditions == ["baseline", "speed=0", "polyphony=2"]


def test_conditions_declare_unit_and_baseline_level(experiment):
    declared = {condition.kind: (condition.unit, condition.baseline_level) for condition in experiment.conditions}
    assert 0 < declared.pop("same_class")[1] < 1
    assert declared == {
        "rt60": ("s", 0.2),
        "speed": ("°/s", 0),
        "polyphony": ("", 2),
        "separation": ("°", None),
        "distance": ("m", None),
        "diffuse_noise": ("dB", 30),
    }


def test_speed_is_angle_per_second_in_labels(experiment):
    events = pd.DataFrame(get_clips(experiment, "speed=40")[0].load_events().get_columns())
    angles = [
        compute_angle(*pair)
        for _, rows in events.groupby("track")
        for pair in pairwise(rows[["azimuth", "elevation"]].to_numpy()[1:-1])
    ]
    assert len(angles) > 30
    assert angles == pytest.approx([4] * len(angles), abs=0.01)


def test_polyphony_levels_are_nested(experiment):
    previous_sounds = set()
    for polyphony in (1, 2, 3, 4):
        clips = get_clips(experiment, f"polyphony={polyphony}")
        assert max(map(len, list_frames(clips))) == polyphony
        current_sounds = {sound for clip in clips for sound in clip.scheduled_sounds}
        assert current_sounds > previous_sounds
        previous_sounds = current_sounds


@pytest.mark.parametrize("separation", [10, 90, 180])
def test_concurrent_sources_have_separation(experiment, separation):
    angles = np.ravel(list_separations(get_clips(experiment, f"separation={separation}")))
    assert len(angles) > 50
    assert angles == pytest.approx(separation, abs=0.001)


def test_moving_sources_keep_minimum_separation(tmp_path, sounds):
    timelines = TIMELINES | {"random": RANDOM | {"overlap": 3, "speeds": 20}}
    experiment = build_timelines(tmp_path, timelines, sounds=sounds, conditions={"separation": 100})
    minimum_angles = list(map(min, list_separations(get_clips(experiment, "separation=100"))))
    assert np.median(minimum_angles) == pytest.approx(100, abs=0.001)
    assert min(minimum_angles) > 97.5  # the rows of a partial frame are up to 0.1 s apart


def test_distance_is_labelled_and_lowers_level(experiment):
    baseline, distant = (get_clips(experiment, name)[0] for name in ("baseline", "distance=3"))
    assert set(distant.load_events().distance) == {3}
    assert distant.load_audio()[0].std() < 0.8 * baseline.load_audio()[0].std()


@pytest.mark.parametrize(("level", "expected_class_count"), [(0, 2), (1, 1)])
def test_same_class_decides_all_overlaps(experiment, level, expected_class_count):
    frames = list_frames(get_clips(experiment, f"same_class={level}"))
    assert {rows["label"].nunique() for rows in frames if len(rows) == 2} == {expected_class_count}


@pytest.mark.parametrize(("key", "level"), [("rt60", 0.5), ("distance", 3)])
def test_room_factor_of_static_scenes_equals_benchmark_in_that_room(tmp_path, sounds, key, level):
    settings = {"sounds": sounds, "format": "foa"}
    baseline, changed = build_case(tmp_path, "scenes", **settings, room=ROOM, conditions={key: level}).tasks
    (expected,) = build_case(tmp_path, "scenes", **settings, room=ROOM | {key: level}).tasks
    assert changed.test.fingerprint == expected.test.fingerprint != baseline.test.fingerprint
    assert changed.train is baseline.train


@pytest.mark.parametrize(
    ("changes", "conditions", "message"),
    [
        (
            {"random": RANDOM | {"overlap": 4}},
            {"separation": 100},
            "conditions.separation: 100 .* up to 4 .* 90° apart",
        ),
        ({"random": RANDOM | {"overlap": 1}}, {"separation": 30}, "conditions.separation: 30 .* needs concurrent"),
        ({"random": RANDOM | {"overlap": 3}}, {"same_class": 0}, "conditions.same_class: 0 .* only 2 classes"),
        ({}, {"distance": [1, 9]}, r"conditions.distance: 9 .*mix001, at [\d.]+ s: .* 9 m is outside .* 12 x 10"),
        ({"rooms": []}, {"rt60": 1}, "conditions.rt60: .* needs simulated rooms"),
        ({}, {"speed": -5}, "conditions.speed.*greater than or equal to 0"),
    ],
)
def test_impossible_condition_is_rejected(tmp_path, sounds, changes, conditions, message):
    with pytest.raises(ConfigError, match=message):
        build_timelines(tmp_path, TIMELINES | changes, sounds=sounds, conditions=conditions)


@pytest.mark.parametrize(("kind", "message"), [("scenes", "has static scenes"), ("recordings", "are recordings")])
def test_speed_needs_soundscapes(tmp_path, sounds, kind, message):
    write_recordings(tmp_path)
    with pytest.raises(ConfigError, match=f"conditions.speed: .*{message}"):
        build_case(tmp_path, kind, conditions={"speed": 20}, **({"sounds": sounds} if kind == "scenes" else {}))

"""Motion, formats, interferers, ambience and declared folds, from a catalogue to audio and labels."""

import numpy as np
import pandas as pd
import pytest
import soundfile
from experiment_cases import build_case, build_timelines, write_tone_bank
from foa_directions import compute_angle, estimate_direction

from seldbench.scenes.common.errors import InputError

ROOM = {"size": [8, 6, 3], "rt60": 0.2}
FOLDS = {1: {"sounds": "train", "clips": 2}, 2: {"sounds": "test", "clips": 2}}
RANDOM = {"random": {"seconds": 4, "overlap": 1, "pause_seconds": 0.5}, "folds": FOLDS, "level_db": -36}
KNOCK = {"label": "knock", "onset": 0.23, "offset": 2.23}


@pytest.fixture(scope="module")
def sounds(tmp_path_factory):
    return write_tone_bank(tmp_path_factory.mktemp("tones"))


def render_first_clip(directory, timelines, **settings):
    """Return the audio (samples x channels) and the labels of the first test clip."""
    rendering = build_timelines(directory, timelines, **settings).tasks[0].test.load_clip(0).rendering
    return rendering.audio, rendering.truth.to_dataframe()


def list_events(*events, **keys):
    return {"events": {"fold1_a": [KNOCK], "fold2_a": list(events)}, **keys}


def slice_row(audio, row, sample_rate=16_000):
    return audio[round(row.onset * sample_rate) : round(row.offset * sample_rate)]


@pytest.mark.parametrize("sample_rate", [11_025, 24_000])
def test_intensity_vector_follows_label_in_every_frame(tmp_path, sounds, sample_rate):
    timelines = list_events(KNOCK | {"azimuth": 150, "elevation": 20, "speed": 40})
    audio, labels = render_first_clip(tmp_path, timelines, sounds=sounds, sample_rate=sample_rate)
    assert labels["onset"].tolist() == pytest.approx([0.23, *np.arange(3, 23) / 10])
    assert (labels["offset"].max(), set(labels["track"]), set(labels["distance"])) == (2.23, {0}, {1.5})
    assert labels["azimuth"].iloc[-1] == pytest.approx(150 + 40 / np.cos(np.radians(20)) * 1.985 - 360)
    for row in labels.itertuples():
        direction = estimate_direction(slice_row(audio, row, sample_rate).T)
        assert compute_angle(direction, (row.azimuth, row.elevation)) < 0.5


def test_line_is_straight_and_level_falls_with_distance(tmp_path, sounds):
    waypoints = [{"time": 0, "azimuth": 60, "distance": 2}, {"time": 0.5, "azimuth": -60}]
    event = {"label": "knock", "onset": 0, "offset": 0.5, "path": "line", "waypoints": waypoints}
    audio, labels = render_first_clip(tmp_path, list_events(event), sounds=sounds)
    azimuths = np.radians(labels["azimuth"])
    assert (labels["distance"] * np.cos(azimuths)).tolist() == pytest.approx([1] * 5, abs=1e-5)
    assert (labels["distance"] * np.sin(azimuths)).tolist() == pytest.approx(
        np.linspace(0.8, -0.8, 5) * 3**0.5, abs=1e-5
    )
    levels_at_one_metre = [slice_row(audio, row)[:, 0].std() * row.distance for row in labels.itertuples()]
    assert np.ptp(levels_at_one_metre) < 0.1 * np.mean(levels_at_one_metre)


@pytest.mark.parametrize(
    ("azimuths", "expected"), [((170, -170), [175, -175]), ((350, 10), [-5, 5]), ((0, 360), [90, -90])]
)
def test_arc_uses_shorter_rotation_or_full_turn(tmp_path, sounds, azimuths, expected):
    event = {"label": "knock", "onset": 0, "offset": 0.2, "azimuth": azimuths[0]}
    timelines = list_events(event | {"waypoints": [{"time": 0.2, "azimuth": azimuths[1]}]})
    assert render_first_clip(tmp_path, timelines, sounds=sounds)[1]["azimuth"].tolist() == expected


def test_random_motion_keeps_sounds_and_has_requested_speeds(tmp_path, sounds):
    timelines = RANDOM | {"random": RANDOM["random"] | {"seconds": 20}}
    moving_timelines = timelines | {"random": timelines["random"] | {"speeds": [0, 20], "paths": ["arc", "line"]}}
    static, moving = (
        build_timelines(tmp_path, one, sounds=sounds).tasks[0].test.sources[0] for one in (timelines, moving_timelines)
    )
    assert [sound[:5] for sound in static.scheduled_sounds] == [sound[:5] for sound in moving.scheduled_sounds]
    assert {sound.interpolation for sound in moving.scheduled_sounds} == {"step", "arc", "line"}
    tracks = pd.DataFrame(moving.load_events().get_columns()).groupby("track")["azimuth"]
    assert {round(np.unwrap(rows, period=360)[2:4] @ [-10, 10]) for _, rows in tracks if len(rows) > 4} == {-20, 20}


def test_stereo_has_folded_labels_and_rules_of_2025(tmp_path, sounds):
    events = [KNOCK | {"azimuth": 150}, KNOCK | {"azimuth": -30, "onset": 3, "offset": 4}]
    experiment = build_timelines(tmp_path, list_events(*events), sounds=sounds, format="stereo")
    rendering = experiment.tasks[0].test.load_clip(0).rendering
    labels = rendering.truth.to_dataframe()
    assert labels[["azimuth", "onscreen"]].to_numpy().tolist() == [[30, 0], [-30, 1]]
    gain_ratios = [np.divide(*slice_row(rendering.audio, row).std(axis=0)) for row in labels.itertuples()]
    assert gain_ratios == pytest.approx([3, 1 / 3], rel=1e-3)
    assert experiment.run_fields["settings"]["edition"] == 2025


@pytest.mark.parametrize("kind", ["scenes", "soundscapes"])
@pytest.mark.parametrize(
    ("settings", "channel_count"),
    [
        ({"format": "binaural"}, 2),
        ({"format": "stereo"}, 2),
        ({"format": "mic"}, 4),
        ({"format": "mic", "array": {"positions": [[0.05, 0, 0], [-0.05, 0, 0], [0, 0.05, 0]]}}, 3),
    ],
)
def test_every_format_renders_in_room(tmp_path, sounds, kind, settings, channel_count):
    test = build_case(tmp_path, kind, sounds=sounds, room=ROOM, noise_snr_db=20, **settings).tasks[0].test
    audio = test.load_clip(0).rendering.audio
    assert audio.shape[1] == channel_count
    assert (audio.std(axis=0) > 0.01).all()
    assert (test.info.array is not None) == (settings["format"] == "mic")


def test_interferers_add_audio_without_labels(tmp_path, sounds):
    def render(level_db):
        timelines = RANDOM | {"interferers": {"classes": "Phone", "level_db": level_db}, "snr_db": 40}
        return render_first_clip(tmp_path, timelines, sounds=sounds)

    (clean, labels), (quiet, quiet_labels), (loud, _) = map(render, (-100, -6, 0))
    pd.testing.assert_frame_equal(labels, quiet_labels)
    assert set(labels["label"]) == {"knock"}
    assert (loud - clean).std() / (quiet - clean).std() == pytest.approx(10**0.3, rel=1e-3)
    assert np.abs(np.fft.rfft((loud - clean)[:, 0], 16_000)).argmax() >= 1100  # the tones of `phone`


@pytest.mark.parametrize(("audio_format", "expected_gains"), [("foa", [1, 0.5, 0, 0.25]), ("stereo", [1, 1 / 3])])
@pytest.mark.parametrize("duration", [1.5, 6])
def test_ambience_keeps_its_channels_and_has_requested_snr(tmp_path, sounds, audio_format, expected_gains, duration):
    noise = np.random.default_rng(0).normal(0, 0.1, (round(duration * 22_050), 1))
    soundfile.write(tmp_path / "hall.wav", noise * [1, 0.5, 0, 0.25], 22_050, "FLOAT")
    settings = {"sounds": sounds, "format": audio_format}
    clean, labels = render_first_clip(tmp_path, RANDOM, **settings)
    ambience = (
        render_first_clip(tmp_path, RANDOM | {"ambience": {"files": "hall.wav", "snr_db": 10}}, **settings)[0] - clean
    )
    assert ambience.std(axis=0) / ambience[:, 0].std() == pytest.approx(expected_gains, abs=1e-3)
    channels = slice(1 if audio_format == "foa" else 2)
    events = np.concatenate([slice_row(clean, row) for row in labels.itertuples()])
    snr = np.square(events[:, channels]).mean() / np.square(ambience[:, channels]).mean()
    assert 10 * np.log10(snr) == pytest.approx(10, abs=0.05)
    assert np.ptp(ambience[:, 0].reshape(-1, 2000).std(axis=1)) < 0.2 * ambience[:, 0].std()


def test_declared_folds_use_disjoint_sounds_and_size_sets_clip_count(tmp_path, sounds):
    timelines = RANDOM | {"folds": FOLDS | {3: {"sounds": "validation", "clips": 4}}}
    keys = {"timelines": timelines, "splits": {"development": {"train": 1, "validation": 3, "test": 2}}}
    small, large = (
        build_case(tmp_path, "soundscapes", keys, sounds=sounds, size=size).tasks[0]
        for size in ({}, {"train_clips": 6, "test_clips": 5})
    )
    assert (len(large.train), len(large.test)) == (6, 5)
    assert [clip.fingerprint for clip in large.test.sources[:2]] == [clip.fingerprint for clip in small.test.sources]
    bank_folds = [
        {
            clip.bank.sounds[sound.segment.sound_index].fold
            for clip in dataset.sources
            for sound in clip.scheduled_sounds
        }
        for dataset in (large.train.with_epoch(1), large.train.validation, large.test)
    ]
    assert bank_folds == [{1, 2}, {3}, {4}]


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        ({"bell": [], "knock": [], "telephone": ["phone"]}, ("bell", "knock", "telephone")),
        ({"bell": [], "door": [], "knock": []}, ("knock", "phone")),
    ],
)
def test_catalogue_classes_apply_if_bank_has_them(tmp_path, sounds, classes, expected):
    experiment = build_timelines(tmp_path, RANDOM | {"classes": classes}, sounds=sounds)
    assert experiment.dataset_info.classes == expected


@pytest.mark.parametrize(
    ("timelines", "message"),
    [
        (
            list_events(KNOCK | {"distance": 3.2, "speed": 45}, rooms=[ROOM]),
            r"timelines.events.fold2_a, at 1.\d\d s: .* 3.2 m is outside .* 8 x 6 x 3",
        ),
        (
            list_events(KNOCK | {"azimuth": 0, "path": "line", "waypoints": [{"time": 2, "azimuth": 180}]}),
            r"fold2_a, at 1.23 s: a line passes 0.00 m from the receiver",
        ),
        (list_events(KNOCK | {"waypoints": [{"time": 1}, {"time": 1}]}), "must increase; got 1, 1"),
        (list_events(KNOCK | {"waypoints": [{"time": 2.2}]}), "count from the onset, and must be at most 2 s"),
        (list_events(KNOCK | {"label": "knok"}), "events.fold2_a.0.label: unknown class 'knok'; did you mean 'knock'"),
        (RANDOM | {"interferers": 1}, "timelines.interferers: .* no interfering sound"),
        (RANDOM | {"ambience": "mono.wav"}, r"mono.wav: 1 channel\(s\), but the format foa needs 4"),
        (RANDOM | {"ambience": "silent.wav"}, "silent.wav: the recording is silent"),
        (RANDOM | {"folds": FOLDS | {1: FOLDS[2]}}, "training fold 1 has `sounds: test`"),
        (RANDOM | {"folds": FOLDS | {1: {"sounds": "train"}}}, "give the number of clips"),
    ],
)
def test_invalid_timelines_are_rejected(tmp_path, sounds, timelines, message):
    soundfile.write(tmp_path / "mono.wav", np.ones(8000) / 2, 8000)
    soundfile.write(tmp_path / "silent.wav", np.zeros((8000, 4)), 8000)
    with pytest.raises(InputError, match=message):
        build_timelines(tmp_path, timelines, sounds=sounds)

import pickle
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from foa_directions import estimate_direction

from seldbench.scenes.common.errors import InputError
from seldbench.scenes.common.yaml_config import YamlDocument
from seldbench.scenes.datasets.soundscapes import build_soundscapes
from seldbench.scenes.dcase.formats import parse_clip_factors
from seldbench.scenes.receivers.factory import ReceiverFactory
from seldbench.scenes.sounds.bank import load_bank
from seldbench.scenes.synthesis.soundscape_config import SoundscapeConfig

HEADER = "sound_event_recording,start_time,end_time,ele,azi,dist\n"
LENGTHS = (0.3, 1, 2)
ROOM = {"size": [8, 6, 3], "rt60": 0.2}


@pytest.fixture(scope="module")
def bank(tmp_path_factory):
    """Each sound is a tone of a unique frequency. Each of four folds has three lengths of each class."""
    root, rows = tmp_path_factory.mktemp("tones"), ["file,label,fold"]
    for label in ("Knock", "PHONE"):
        for fold in (1, 2, 3, 4):
            for seconds in LENGTHS:
                tone = np.sin(2 * np.pi * get_frequency(len(rows)) * np.arange(seconds * 16000) / 16000)
                soundfile.write(root / f"{len(rows)}.wav", np.pad(tone, 3200) / 2, 16000)
                rows.append(f"{len(rows)}.wav,{label},{fold}")
    (root / "index.csv").write_text("\n".join(rows))
    return load_bank(root)


def get_frequency(number):
    return 200 + 100 * number


def create_factory(head=None):
    return ReceiverFactory("binaural" if head else "foa", head=head)


def build_from_annotations(
    directory, bank, files, edition=2019, head=None, seed=0, has_declared_folds=True, **settings
):
    for name, text in files.items():
        (directory / f"{name}.csv").write_text(HEADER * (edition == 2019) + text)
    return build_soundscapes(
        SoundscapeConfig(annotations=directory.name, **settings),
        edition,
        bank,
        create_factory(head),
        directory.parent,
        seed,
        has_declared_folds=has_declared_folds,
    )[1]


def build_random(bank, head=None, seed=0, rooms=(), snr_db=None, **random):
    return build_soundscapes(
        SoundscapeConfig(random=random, rooms=list(rooms), snr_db=snr_db),
        2019,
        bank,
        create_factory(head),
        Path(),
        seed,
    )[1]


def iter_event_audio(soundscape):
    """Yield each row of the event table with its audio."""
    audio, rate = soundscape.load_audio()
    for row in pd.DataFrame(soundscape.load_events().get_columns()).itertuples():
        yield row, audio[round(row.onset * rate) : round(row.offset * rate)]


def identify_sound(audio):
    """Return the number of the bank's sound, from its frequency."""
    return round((np.abs(np.fft.rfft(audio[:, 0], 16000)).argmax() - get_frequency(0)) / 100)


def count_active_events(soundscape):
    events, count = soundscape.load_events(), np.zeros(round(soundscape.seconds * 16000), int)
    for onset, offset in zip(events.onset, events.offset, strict=True):
        count[round(onset * 16000) : round(offset * 16000)] += 1
    return count


def test_labels_keep_class_onset_and_position_and_end_with_sound(tmp_path, bank):
    """
    requested |knock-|   |phone----------|      |knock|                |phone-----|
    rendered  |knock--|  |phone---|             |kn|                   |pho| end of clip
    """
    text = "knock,1,1.9,10,-100,2\nphone,5,14,-40,30,1\nknock,20,20.35,0,170,1\n"
    text += "phone,59.5,61.5,20,0,2\nknock,60.1,61,0,0,1"
    (soundscape,) = build_from_annotations(tmp_path, bank, {"split2_ir0_ov1_1": text})
    events = soundscape.load_events()
    assert soundscape.name == "split2_ir0_ov1_1"
    assert soundscape.fold == 2
    assert soundscape.seconds == 60
    assert events.label.tolist() == [0, 3, 0, 3]
    assert events.onset.tolist() == [1, 5, 20, 59.5]
    assert events.offset == pytest.approx([2, 7, 20.3, 60], abs=0.021)
    assert events.distance.tolist() == [2, 1, 1, 2]
    directions = [[-100, 10], [30, -40], [170, 0], [0, 20]]
    assert np.column_stack([events.azimuth, events.elevation]).tolist() == directions
    assert np.array([estimate_direction(audio.T) for _, audio in iter_event_audio(soundscape)]) == pytest.approx(
        np.array(directions), abs=0.01
    )
    assert [identify_sound(audio) for _, audio in iter_event_audio(soundscape)][:3] == [5, 18, 4]


def test_audio_is_nonzero_only_during_events(bank):
    (soundscape,) = build_random(bank, clips=1, seconds=20, overlap=1)
    assert not soundscape.load_audio()[0][count_active_events(soundscape) == 0].any()
    for _, audio in iter_event_audio(soundscape):
        inner = np.abs(audio[320 : len(audio) // 160 * 160 - 320, 0]).reshape(-1, 160).max(axis=1)
        assert (inner > 0.7 * np.abs(audio[:, 0]).max()).all()


def test_long_sound_is_truncated_to_keep_polyphony(tmp_path, bank):
    text = "".join(f"knock,{n / 4},{n / 4 + 0.125},0,0,1\nphone,{9 + n},{10 + n},0,0,1\n" for n in range(20))
    (soundscape,) = build_from_annotations(tmp_path, bank, {"split1_ov1": text})
    assert len(soundscape.load_events().onset) == 40
    assert count_active_events(soundscape).max() == 1


def test_levels_vary_within_spread_and_fall_with_distance(tmp_path, bank):
    text = "".join(f"knock,{2 * n},{2 * n + 1},0,0,{1 + n % 2}\n" for n in range(28))

    def measure_levels(spread):
        (soundscape,) = build_from_annotations(tmp_path, bank, {"split1": text}, level_spread_db=spread)
        return np.array([20 * np.log10(audio[:, 0].std()) for _, audio in iter_event_audio(soundscape)])

    unspread_levels = measure_levels(0)
    assert unspread_levels[::2] - unspread_levels[1::2] == pytest.approx(6.02, abs=0.1)
    assert 8 < np.ptp(measure_levels(12) - unspread_levels) < 12.1


@pytest.mark.parametrize("binaural", [False, True])
def test_noise_has_requested_snr(bank, mixer, binaural):
    settings = {"head": mixer.receiver} if binaural else {"rooms": [ROOM]}
    (soundscape,) = build_random(bank, clips=1, seconds=10, snr_db=20, **settings)
    noisy, clean = (
        variant.load_audio()[0][:, : 1 + binaural].astype(float)
        for variant in (soundscape, replace(soundscape, snr_db=None))
    )
    clean *= (noisy * clean).sum() / (clean**2).sum()
    snr = np.square(clean[count_active_events(soundscape) > 0]).mean() / np.square(noisy - clean).mean()
    assert 10 * np.log10(snr) == pytest.approx(20, abs=0.15)


def test_binaural_source_is_louder_in_nearer_ear(tmp_path, bank, mixer):
    (soundscape,) = build_from_annotations(
        tmp_path, bank, {"split1": "phone,1,2,0,60,1\nphone,3,4,0,-60,1"}, head=mixer.receiver
    )
    assert [audio.std(axis=0).argmax() for _, audio in iter_event_audio(soundscape)] == [0, 1]


def test_moving_source_follows_trajectory_without_discontinuity(tmp_path, bank):
    frames = [f"{10 + n},12,0,{170 + 5 * n - 360 * (n > 1)},{n}\n" for n in range(20)]
    others = [f"{frame},9,{track},{90 * track},0\n" for frame in range(40, 50) for track in (0, 1)]
    (soundscape,) = build_from_annotations(tmp_path, bank, {"fold3_room1_mix001_ov2": "".join(frames + others)}, 2020)
    rows = list(iter_event_audio(soundscape))
    assert [row.onset for row, _ in rows] == pytest.approx([*np.arange(10, 30) / 10, 4, 4])
    assert [(row.label, row.azimuth) for row, _ in rows[20:]] == [(9, 0), (9, 90)]
    assert [row.track for row, _ in rows] == [0] * 20 + [1, 2]
    for n, (row, audio) in enumerate(rows[:20]):
        assert (row.label, row.azimuth % 360, row.elevation) == (12, 170 + 5 * n, n)
        assert estimate_direction(audio[200:-200].T) % 360 == pytest.approx([170 + 5 * n, n], abs=0.01)
    w = soundscape.load_audio()[0][17000:47000, 0]
    assert np.abs(w[2:] + w[:-2] - 2 * np.cos(2 * np.pi * get_frequency(21) / 16000) * w[1:-1]).max() < 1e-3


def test_later_editions_have_centimetres_and_variable_duration(tmp_path, bank):
    text = "".join(f"{frame},12,1,30,10,250\n" for frame in range(705, 715))
    soundscape, silent = build_from_annotations(
        tmp_path, bank, {"fold3_room21_mix001": text, "fold4_room2_mix001": ""}, 2024
    )
    assert (soundscape.seconds, soundscape.load_events().distance.tolist()) == (72, [2.5])
    assert len(silent.load_events().onset) == 0
    assert not silent.load_audio()[0].any()


def test_clip_name_selects_room_and_measured_room_sets_distance(tmp_path, bank):
    soundfile.write(tmp_path / "room.wav", [[0.5, 0, 0, 0.5]], 16000)
    rooms = [ROOM, {"file": f"{tmp_path.name}/room.wav", "distance": 3}]
    soundscapes = build_from_annotations(
        tmp_path, bank, {f"split1_ir{n}": "knock,1,2,0,0,2" for n in range(3)}, rooms=rooms
    )
    assert [soundscape.load_events().distance[0] for soundscape in soundscapes] == [2, 3, 2]
    assert [np.abs(soundscape.load_audio()[0][:, 1]).max() > 1e-3 for soundscape in soundscapes] == [True, False, True]


@pytest.mark.parametrize("folds", [(1, 2, 3, 4), (3, 4), (1, 2, 3, 4, 5, 6)])
def test_no_recording_is_used_in_two_folds(tmp_path, bank, folds):
    text = "".join(f"knock,{3 * n},{3 * n + LENGTHS[n % 3]},0,0,1\n" for n in range(18))
    soundscapes = build_from_annotations(
        tmp_path, bank, {f"split{fold}_1": text for fold in folds}, has_declared_folds=False
    )
    sound_numbers = [{identify_sound(audio) for _, audio in iter_event_audio(soundscape)} for soundscape in soundscapes]
    assert sum(map(len, sound_numbers)) == len(set.union(*sound_numbers)) >= 2 * len(folds) - 1


def test_group_in_several_folds_is_used_in_first(bank):
    sounds = [replace(sound, group="shared") if sound.file in ("2.wav", "5.wav") else sound for sound in bank.sounds]
    soundscapes = build_random(replace(bank, sounds=tuple(sounds)), clips=2, overlap=1)
    assert [
        {identify_sound(audio) for _, audio in iter_event_audio(soundscape)} & {2, 5} for soundscape in soundscapes
    ] == [{2}, set()]


def test_soundscape_is_deterministic_and_pickles_small(tmp_path, bank):
    text, settings = "knock,1,2,0,0,1\nphone,1.5,3,10,90,2", {"rooms": [ROOM], "snr_db": 30}
    (alone,) = build_from_annotations(tmp_path, bank, {"split2_1": text}, **settings)
    first, second = build_from_annotations(tmp_path, bank, {"split1_1": text}, **settings)
    pickled = pickle.dumps(second)
    assert len(pickled) < 3000
    assert np.array_equal(alone.load_audio()[0], pickle.loads(pickled).load_audio()[0])
    others = [
        build_from_annotations(tmp_path, bank, {}, **settings | change)[1] for change in ({"seed": 1}, {"snr_db": 20})
    ]
    assert alone.fingerprint == second.fingerprint
    assert len({soundscape.fingerprint for soundscape in [first, second, *others]}) == 4


def test_random_soundscapes_are_balanced_and_follow_config(bank):
    settings = {"clips": 16, "overlap": [1, 3], "elevation_range": [-20, 20], "distances": [1, 2], "rooms": [ROOM] * 2}
    soundscapes = build_random(bank, **settings)
    factors = pd.DataFrame(parse_clip_factors([soundscape.name for soundscape in soundscapes])).astype(int)
    assert len(factors.drop_duplicates()) == 16
    assert factors["fold"].tolist() == [soundscape.fold for soundscape in soundscapes]
    assert factors["overlap"].tolist() == [count_active_events(soundscape).max() for soundscape in soundscapes]
    events = pd.concat(pd.DataFrame(soundscape.load_events().get_columns()) for soundscape in soundscapes)
    assert set(events["azimuth"]) == set(range(-180, 180, 10))
    assert (set(events["elevation"]), set(events["distance"])) == ({-20, -10, 0, 10, 20}, {1, 2})
    assert events["offset"].max() == 60
    assert soundscapes[5].fingerprint == build_random(bank, **settings | {"clips": 6})[5].fingerprint
    assert soundscapes[0].load_events().onset[0] != build_random(bank, **settings, seed=1)[0].load_events().onset[0]


@pytest.mark.parametrize(("same_class", "expected_fraction"), [(0, 1 / 8), (0.5, 9 / 16), (1, 1)])
def test_same_class_sets_fraction_of_same_class_overlaps(mixer, same_class, expected_fraction):
    pairs = Counter()
    for soundscape in build_random(mixer.bank, clips=8, overlap=2, same_class=same_class):
        events = soundscape.load_events()
        onset, offset, label = events.onset, events.offset, events.label
        first, second = np.nonzero((onset[:, None] < onset) & (onset < offset[:, None]))
        pairs.update((label[first] == label[second]).tolist())
    assert pairs[True] / pairs.total() == pytest.approx(expected_fraction, abs=0.1)


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("cough,1,2,0,0,1", {}, "'cough' is annotated, but is no class of the sounds in 'tones"),
        ("knok,1,2,0,0,1", {}, r"split1.csv, line 2: unknown class 'knok'; did you mean 'knock'"),
        ("knock,2,1,0,0,1", {}, r"split1.csv, line 2: offset 1 is before onset 2"),
        ("knock,1,2,0,0,9", {"rooms": [ROOM]}, r"split1.csv, at 1.00 s: .* 9 m is outside a simulated room of 8 x 6"),
        ("knock,1,2,-60,0,1", {"head": True}, r"split1.csv, at 1.00 s: .*does not cover azimuth"),
        ("12000,12,0,0,0", {"edition": 2022}, r"split1.csv: lasts 1,201 s, more than the limit of 1,200 s"),
        ("1,1,0,0,0", {"edition": 2018}, "no edition 2018"),
    ],
)
def test_unrenderable_annotation_is_rejected(tmp_path, bank, mixer, text, settings, message):
    with pytest.raises(InputError, match=message):
        build_from_annotations(
            tmp_path, bank, {"split1": text}, **settings | {"head": settings.get("head") and mixer.receiver}
        )


def test_fold_without_recording_is_rejected(tmp_path, bank):
    with pytest.raises(InputError, match=r"'knock' is annotated in fold 12, but .* no recording of it for that fold"):
        build_from_annotations(
            tmp_path, bank, {f"split{fold}": "knock,1,2,0,0,1" for fold in range(1, 14)}, has_declared_folds=False
        )


def test_duplicate_clip_name_is_rejected(tmp_path, bank):
    (tmp_path / "copy").mkdir()
    with pytest.raises(InputError, match="are the same clip"):
        build_from_annotations(tmp_path, bank, {"split1": "", "copy/split1": ""})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("snr_db: 30", "need annotations"),
        ("annotations: nowhere", "nowhere: no such"),
        ("{annotations: a, random: {clips: 1}}", "not both"),
        ("random: {clips: 100000}", "limit of 2,000,000 events"),
        ("random: {clips: 1, seconds: 5000}", "less than or equal to 1200"),
        ("random: {clips: 1, seconds: 1}", "would leave clips empty"),
    ],
)
def test_invalid_config_is_rejected(tmp_path, bank, text, message):
    with pytest.raises(InputError, match=message):
        build_soundscapes(
            YamlDocument(text, "mine.yaml").parse(SoundscapeConfig), 2019, bank, create_factory(), tmp_path, 0
        )


@pytest.mark.parametrize(
    ("folds", "expected_bank_folds"),
    [((5, 6), [{1, 3}, {2, 4}]), ((0, 1, 2), [{3, 4}, {1}, {2}]), ((2, 3, 4, 5), [{2}, {3}, {4}, {1}])],
)
def test_declared_folds_are_reassigned_whole(tmp_path, bank, folds, expected_bank_folds):
    text = "".join(f"knock,{3 * n},{3 * n + LENGTHS[n % 3]},0,0,1\n" for n in range(18))
    soundscapes = build_from_annotations(tmp_path, bank, {f"split{fold}_1": text for fold in folds})
    bank_folds = [
        {(identify_sound(audio) - 1) // len(LENGTHS) + 1 for _, audio in iter_event_audio(soundscape)}
        for soundscape in soundscapes
    ]
    assert bank_folds == expected_bank_folds


def test_fewer_declared_folds_than_annotated_folds_are_rejected(tmp_path, bank):
    with pytest.raises(InputError, match=r"annotations have 6 folds, .* only 4.*`group`"):
        build_from_annotations(tmp_path, bank, {f"split{fold}": "knock,1,2,0,0,1" for fold in range(1, 7)})

"""Catalogues, receivers and soundscapes on published and measured data."""

import csv
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from foa_directions import SPHERE_DIRECTIONS, compute_angle, estimate_direction
from hrir_assertions import assert_left_is_louder_and_earlier

from seldbench.benchmark import InputError, run
from seldbench.scenes.catalogue import list_scenes
from seldbench.scenes.datasets.soundscapes import build_soundscapes
from seldbench.scenes.foa import microphone
from seldbench.scenes.receivers.factory import ReceiverFactory
from seldbench.scenes.receivers.sofa import read_sofa
from seldbench.scenes.rooms import Room
from seldbench.scenes.sounds.bank import load_bank
from seldbench.scenes.synthesis.soundscape_config import SoundscapeConfig


def parse_numbers(text):
    return [float(word) for word in text.split()]


def test_default_catalogue_equals_published_scenes(shared):
    directory = shared / "reference/trowitzsch2019"
    published = pd.read_csv(directory / "test_scenes.csv", dtype=str, keep_default_na=False)
    for scene, expected in zip(list_scenes("trowitzsch2019"), published.itertuples(), strict=True):
        assert (scene["scene"], scene["azimuths"]) == (int(expected.scene), parse_numbers(expected.azimuths))
        assert scene["snrs_db"] == parse_numbers(expected.snr_db) * (int(expected.n_sources) - 1)
        assert (scene["mode"] or "", scene["target_position"]) == (expected.mode, expected.target_position)
        assert str(scene.get("spread", "")) == expected.spread
        assert scene["weight"] == len(expected.design_modes.split()) * (1 + int(expected.mirrorable))
    published = pd.read_csv(directory / "training_scenes.csv", dtype=str, keep_default_na=False)
    for scene, expected in zip(list_scenes("trowitzsch2019", "train"), published.itertuples(), strict=True):
        assert (scene["azimuths"], scene["snrs_db"]) == (
            parse_numbers(expected.azimuths),
            parse_numbers(expected.snrs_db),
        )


def test_measured_heads_are_not_mirrored(shared):
    assert_left_is_louder_and_earlier(read_sofa(shared / "data/hrir/KEMAR_HRTFs_lfcorr.sofa"))
    for name in ("Room_A", "Anechoic"):
        path = shared / f"data/hrir/surrey/UniS_{name}_BRIR_16k.sofa"
        assert_left_is_louder_and_earlier(read_sofa(path, clockwise=True))
        with pytest.raises(InputError, match="counts clockwise"):
            read_sofa(path)


def test_real_fuma_responses_load_at_their_directions(shared):
    rows = list(csv.DictReader((shared / "data/s3a/directions.csv").read_text().splitlines()))
    assert len(rows) == 67
    for row in rows:
        room = Room(
            file=row["file"], azimuth=float(row["azimuth"]), elevation=float(row["elevation"]), normalisation="fuma"
        )
        assert (
            compute_angle(estimate_direction(microphone(room, shared / "data/s3a", 0).response(60)[:, :33]), (60, 0))
            < 25
        )


def test_measured_classroom_rotates_to_any_direction(shared):
    classroom = microphone(Room(file="data/foa/rir/metu_sparg_032_foa.wav"), shared, 0)
    assert (
        max(
            compute_angle(estimate_direction(classroom.response(*direction)[:, :40]), direction)
            for direction in SPHERE_DIRECTIONS
        )
        < 4
    )


def compute_max_polyphony(onsets, offsets):
    return max(((onsets <= onset) & (offsets > onset + 1e-9)).sum() for onset in onsets)


def test_resynthesis_keeps_2019_annotations_and_separates_folds(shared):
    bank, directory = load_bank(shared / "data/dcase2016-task2"), shared / "data/foa/tau2019/metadata_dev"
    classes, soundscapes = build_soundscapes(
        SoundscapeConfig(annotations=str(directory)), 2019, bank, ReceiverFactory("foa"), Path(), 0
    )
    assert Counter(soundscape.fold for soundscape in soundscapes) == {1: 100, 2: 100, 3: 100, 4: 100}
    folds = defaultdict(set)
    for soundscape in soundscapes[::3]:
        expected, events = (
            pd.read_csv(directory / f"{soundscape.name}.csv").sort_values("start_time"),
            soundscape.load_events(),
        )
        assert [classes[label] for label in events.label] == expected["sound_event_recording"].tolist()
        actual = np.column_stack([events.onset, events.elevation, events.azimuth, events.distance])
        np.testing.assert_allclose(actual, expected[["start_time", "ele", "azi", "dist"]], atol=1e-4)
        assert compute_max_polyphony(events.onset, events.offset) <= compute_max_polyphony(
            expected["start_time"].values, expected["end_time"].values
        )
        assert events.offset.max() <= 60
        for sound in soundscape.scheduled_sounds:
            folds[sound.segment.sound_index].add(soundscape.fold)
    assert len(folds) > 210
    assert {len(used) for used in folds.values()} == {1}


def test_azimuth_missing_from_head_is_rejected(project, shared):
    hrir = {"file": str(shared / "data/hrir/surrey/UniS_Anechoic_BRIR_16k.sofa"), "clockwise": True}
    with pytest.raises(InputError, match=r"does not cover azimuth -150, elevation 0 \(test scene"):
        run(project.write_benchmark("fullstream", catalogue="trowitzsch2019", hrir=hrir))

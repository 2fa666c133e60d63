from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import plain_auditory
import pytest
from foa_directions import estimate_direction
from scipy.signal import fftconvolve

from seldbench.scenes.catalogue import Scene, load_catalogue
from seldbench.scenes.common.errors import InputError
from seldbench.scenes.datasets.static_scenes import StaticSceneDataset
from seldbench.scenes.foa import microphone
from seldbench.scenes.rooms import Room

FREE_FIELD = microphone(None, Path(), 0)
SCENES = [((30,), ()), ((0, 45), (-20,)), ((-45, 45, 135, 225), (10, 0, -7)), ((0, 0, 0), (20, 20))]


@pytest.fixture(scope="module")
def targets(mixer):
    return mixer.bank.select_targets("test", 1, 0)


@pytest.mark.parametrize(("azimuths", "snrs"), SCENES)
def test_rendering_equals_plain_implementation(mixer, targets, azimuths, snrs):
    for target in targets[::3]:
        rendering = mixer.render_sources(azimuths, target).mix(snrs)
        mixture, tracks, events, blocks = plain_auditory.render_scene(mixer, azimuths, snrs, target)
        assert np.abs(rendering.audio.T - mixture).max() < 2e-3
        np.testing.assert_allclose(rendering.truth.blocks, blocks, atol=1e-9)
        assert np.array_equal(rendering.truth.activity, plain_auditory.compute_source_activity(tracks, blocks))
        table = rendering.truth.to_dataframe()[["onset", "offset", "label", "source"]].to_numpy().tolist()
        assert table == [pytest.approx(list(event)) for event in sorted(events)]


@pytest.mark.parametrize(("azimuths", "snrs"), SCENES[1:3])
def test_mixture_has_requested_snrs(mixer, targets, azimuths, snrs):
    tracks = mixer.render_sources(azimuths, targets[1])
    audio = tracks.mix(snrs).audio
    sources = tracks.signals.astype(float)
    gains = np.linalg.lstsq(sources.reshape(len(sources), -1).T, audio.T.ravel())[0]
    powers = np.array(
        [plain_auditory.compute_active_power(gain * source) for gain, source in zip(gains, sources, strict=True)]
    )
    assert 10 * np.log10(powers[0] / powers[1:]) == pytest.approx(snrs, abs=0.01)
    assert np.sqrt((audio.astype(float) ** 2).mean(axis=0).max()) == pytest.approx(1, abs=1e-5)


def test_left_source_is_louder_and_earlier_in_left_ear(mixer, targets):
    noise = next(target for target in targets if target.label == "crackle")
    left, right = mixer.render_sources([60], noise).mix([]).audio.T
    assert left.std() > 1.5 * right.std()
    assert 4 <= fftconvolve(right, left[::-1]).argmax() - (len(left) - 1) <= 12


def test_target_repeats_whole_and_events_cover_its_energy(mixer, targets):
    rendering = replace(mixer, min_seconds=12).render_sources([0], targets[0]).mix([])
    period = targets[0].length + 16000
    assert len(rendering.audio) % period == 0
    assert 0 <= rendering.duration - 11.99 < period / 16000
    is_active = np.zeros(len(rendering.audio), bool)
    for event in rendering.truth.to_dataframe().itertuples():
        is_active[round(event.onset * 16000) : round(event.offset * 16000)] = True
    assert (rendering.audio[is_active] ** 2).sum() > 0.99 * (rendering.audio**2).sum()


def test_concurrent_sources_have_different_classes(mixer, targets):
    for target in targets:
        events = mixer.render_sources([0, 30, 60, 90], target).mix([0, 0, 0]).truth.to_dataframe()
        for first, second in combinations(events.itertuples(), 2):
            assert first.label != second.label or first.offset < second.onset


def test_distractors_are_drawn_from_target_fold(mixer, targets, monkeypatch):
    loaded_sounds, samples = [], type(mixer.bank).read_samples
    monkeypatch.setattr(
        type(mixer.bank), "read_samples", lambda bank, sound: loaded_sounds.append(sound) or samples(bank, sound)
    )
    mixer.render_sources([0, 30, 60, 90], targets[0])
    assert len(loaded_sounds) > 4
    assert {sound.fold for sound in loaded_sounds} == {targets[0].fold}


def test_diffuse_noise_has_requested_level(mixer, targets):
    clean = mixer.render_sources([0, 45], targets[2]).mix([0]).audio.T.astype(float)
    noisy = replace(mixer, noise_snr_db=10).render_sources([0, 45], targets[2]).mix([0]).audio.T
    sources = clean * (noisy * clean).sum() / (clean**2).sum()
    snr = plain_auditory.compute_active_power(sources) / (noisy - sources).var(axis=1).sum()
    assert 10 * np.log10(snr) == pytest.approx(10, abs=0.15)


def test_head_rotation_keeps_sounds_and_times(mixer, targets):
    before = mixer.render_sources([60, 120], targets[0]).mix([0]).truth
    after = replace(mixer, rotates_head=True).render_sources([60, 120], targets[0]).mix([0]).truth
    assert after.azimuths == (-30, 30)
    assert after.to_dataframe().drop(columns="azimuth").equals(before.to_dataframe().drop(columns="azimuth"))


def test_clip_is_independent_of_order_and_dataset(mixer, targets):
    all_scenes = load_catalogue("trowitzsch2019").test
    scenes = (all_scenes[6], all_scenes[75], all_scenes[76], all_scenes[0])
    dataset = StaticSceneDataset(mixer, scenes, tuple(targets[:3]))
    clips = {divmod(clip.clip_index, 3): clip for shard in dataset.shards for clip in dataset.iter_clips(shard)}
    assert len(clips) == len({clip.name for clip in clips.values()}) == len(dataset) == 12
    for (scene_index, target_index), clip in clips.items():
        expected = StaticSceneDataset(mixer, (scenes[scene_index],), (targets[target_index],)).load_clip(0)
        assert clip.name == expected.name
        assert np.array_equal(clip.rendering.audio, expected.rendering.audio)
    assert clips[0, 0].rendering.truth.to_dataframe().equals(clips[1, 0].rendering.truth.to_dataframe())
    reseeded = replace(mixer, seed=1).render_sources(scenes[0].azimuths, targets[0]).mix([0])
    assert not np.array_equal(reseeded.audio, clips[0, 0].rendering.audio)


def test_each_layout_has_different_target_order(mixer, targets):
    dataset = StaticSceneDataset(mixer, load_catalogue("trowitzsch2019").test[:3], tuple(targets))
    target_indices = [clip.clip_index % len(targets) for shard in dataset.shards for clip in dataset.iter_clips(shard)]
    orders = np.reshape(target_indices, (3, -1)).tolist()
    assert len({tuple(order) for order in [*orders, sorted(orders[0])]}) == 4


@pytest.fixture(scope="module")
def foa_mixer(mixer):
    return replace(mixer, receiver=FREE_FIELD)


@pytest.fixture(scope="module")
def target(mixer):
    return mixer.bank.select_targets("test", 1, 0)[2]


def test_foa_scene_has_requested_directions_and_snrs(foa_mixer, target):
    directions = [(30, 40), (-100, -20), (170, 0)]
    azimuths, elevations = zip(*directions, strict=True)
    rendering = foa_mixer.render_sources(azimuths, target, elevations).mix([10, -5])
    gains = np.hstack([FREE_FIELD.response(*direction) for direction in directions])
    sources = np.linalg.lstsq(gains, rendering.audio.T.astype(float))[0]
    assert np.abs(gains @ sources - rendering.audio.T).max() < 1e-3
    powers = np.array([plain_auditory.compute_active_power(np.array([source, source])) for source in sources])
    assert 10 * np.log10(powers[0] / powers[1:]) == pytest.approx([10, -5], abs=0.01)
    assert {(row.azimuth, row.elevation) for row in rendering.truth.to_dataframe().itertuples()} == set(directions)
    assert foa_mixer.info.format == "foa"
    assert foa_mixer.info.head is None


def test_foa_noise_has_requested_level(foa_mixer, target):
    w, y, z, x = replace(foa_mixer, noise_snr_db=10).render_sources([0], target).mix([]).audio.T.astype(float)
    clean = foa_mixer.render_sources([0], target).mix([]).audio[:, 0].astype(float)
    source = clean * (w @ clean) / (clean @ clean)
    noise = (w - source).var()
    assert 10 * np.log10(plain_auditory.compute_active_power(np.array([source, source])) / 2 / noise) == pytest.approx(
        10, abs=0.15
    )
    assert [y.var(), z.var(), (x - source).var()] == pytest.approx([noise / 3] * 3, rel=0.05)


def test_head_rotation_keeps_elevation(foa_mixer, target):
    rendering = replace(foa_mixer, rotates_head=True).render_sources([120], target, [30]).mix([])
    assert estimate_direction(rendering.audio.T) == pytest.approx([0, 30], abs=0.01)
    assert set(rendering.truth.events.azimuth) == {0}


def test_reverberation_overlaps_next_sound(foa_mixer, target):
    reverberant_mixer = replace(
        foa_mixer, receiver=microphone(Room(size=(20, 12, 10), rt60=3), Path(), 0), min_seconds=9
    )
    ears = reverberant_mixer.render_sources([0, 90], target).signals[:, 0]
    assert np.abs(ears[:, 16000:]).reshape(2, -1, 160).max(axis=2).min() > 1e-5


def test_scenes_with_different_elevations_are_rendered_separately(foa_mixer, target):
    scenes = (Scene(1, (20,), ()), Scene(2, (20,), (), elevations=(-40,)))
    dataset = StaticSceneDataset(foa_mixer, scenes, (target,))
    clips = [clip for shard in dataset.shards for clip in dataset.iter_clips(shard)]
    assert [estimate_direction(clip.rendering.audio.T)[1] for clip in clips] == pytest.approx([0, -40], abs=0.01)
    assert clips[0].name != clips[1].name == dataset.load_clip(1).name
    assert dataset.fingerprint != StaticSceneDataset(foa_mixer, (scenes[0], Scene(2, (20,), ())), (target,)).fingerprint


def test_binaural_receiver_rejects_unmeasured_elevation(mixer, target):
    assert mixer.receiver.find_position_error(0, -60)
    with pytest.raises(InputError, match="does not cover azimuth"):
        mixer.render_sources([0], target, [-60])

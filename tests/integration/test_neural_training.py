"""Training, resuming, sharing, saving and loading of the networks, through the systems' own methods."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from neural_cases import CLASSES, InMemoryClips, create_clip

from seldbench.scenes.common.errors import DataError
from seldbench.scenes.geometry import compute_azimuth_distance
from seldbench.scenes.receivers.hrtf import load_default_hrir_set
from seldbench.systems.neural import base_system, model, trainer
from seldbench.systems.neural.dcase_systems import DcaseBaseline, ResnetConformer
from seldbench.systems.neural.model import Model
from seldbench.systems.neural.objectives import ClasswiseObjective
from seldbench.systems.neural.systems import SedNet, SeldNet, Smn, SmnEvent, TwoStage, TwoStageAug
from seldbench.systems.neural.trainer import Trainer
from seldbench.systems.output_validation import validate_predictions

CLIP_SECONDS = 2.4
CLIPS = [
    create_clip([(0.16, 1.2, 0, 60, 20), (0.8, 1.92, 1, -120, -10)]),
    create_clip([(0.32, 1.04, 1, 30, 0), (1.36, 2.24, 0, -180, -30)]),
]
MINIMAL_PARAMS = {"size": "small", "steps": 2, "batch": 2}
OVERFIT_PARAMS = {"size": "small", "steps": 60, "batch": 2}


@pytest.fixture(autouse=True, scope="module")
def single_thread():
    """Further threads would spin while other tests occupy the cores."""
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(thread_count)


@pytest.fixture(scope="module")
def shared_clips(tmp_path_factory):
    """Clips with one checkpoint directory for the module, so that each stage is trained once."""
    return InMemoryClips(CLIPS, tmp_path_factory.mktemp("shared"))


@pytest.fixture
def executed_steps(monkeypatch):
    """The index of each training step that the test executes."""
    steps = []
    train_step = Trainer.train_step

    def record_step(self, batch, step):
        steps.append(step)
        train_step(self, batch, step)

    monkeypatch.setattr(Trainer, "train_step", record_step)
    return steps


def fit_system(system, clips):
    system.fit(clips)
    return system


def get_digests(system):
    return [stage_model.digest for stage_model in system.models]


def compute_f_score(system, clips):
    """Return the frame-wise F-score. A true positive has the right class, and no angle that is off by more than 15°."""
    true_positive_count = 0
    event_count = 0
    for clip in clips:
        predictions = validate_predictions(system.predict(clip), CLASSES, CLIP_SECONDS)
        for time in np.arange(0.04, CLIP_SECONDS, 0.08):
            prediction, reference = (
                events.select((events.onset <= time) & (time < events.offset))
                for events in (predictions, clip.truth.events)
            )
            errors = np.maximum(
                compute_azimuth_distance(prediction.azimuth[:, None], reference.azimuth),
                np.abs(prediction.elevation[:, None] - reference.elevation),
            )  # NaN for a system without directions
            is_match = (prediction.label[:, None] == reference.label) & ~(errors > 15)
            true_positive_count += is_match.any(axis=0).sum()
            event_count += len(prediction) + len(reference)
    return 2 * true_positive_count / event_count


def interrupt_training(system, clips, interrupted_step):
    """Train with a checkpoint every 2 steps, raise KeyboardInterrupt at a step, and return the checkpoint's path."""
    train_step = Trainer.train_step

    def train_or_interrupt(self, batch, step):
        if step == interrupted_step:
            raise KeyboardInterrupt
        train_step(self, batch, step)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trainer, "CHECKPOINT_INTERVAL_STEPS", 2)
        patch.setattr(Trainer, "train_step", train_or_interrupt)
        with pytest.raises(KeyboardInterrupt):
            system.fit(clips)
    (checkpoint_path,) = clips.checkpoints.glob("*/checkpoint.npz")
    return checkpoint_path


@pytest.mark.parametrize("system_type", [SeldNet, TwoStage, TwoStageAug, SedNet, Smn, SmnEvent])
def test_network_overfits_two_clips(system_type, shared_clips):
    system = fit_system(system_type(**OVERFIT_PARAMS), shared_clips)
    assert compute_f_score(system, CLIPS) > 0.9
    assert set(system.predict(CLIPS[0]).azimuth.isna()) == {system_type is SedNet}


def test_attention_matcher_overfits_two_clips(shared_clips):
    system = fit_system(Smn("small-v2", steps=60, batch=2, augment=False), shared_clips)
    assert compute_f_score(system, CLIPS) > 0.9


def test_smn_event_predicts_two_off_grid_directions_of_one_class(tmp_path):
    events = [(0.16, 1.6, 0, 67.5, 0), (0.8, 2.24, 0, -177.5, 0)]
    clips = [create_clip(events, format="binaural", head=load_default_hrir_set())]
    system = fit_system(SmnEvent(**OVERFIT_PARAMS), InMemoryClips(clips, tmp_path))
    assert compute_f_score(system, clips) > 0.9


@pytest.mark.parametrize(
    ("system_type", "params", "audio_format"),
    [(SeldNet, {"network": "official"}, "mic"), (TwoStage, {}, "stereo"), (SmnEvent, {}, "foa")],
)
def test_published_sizes_accept_clips_of_any_length(system_type, params, audio_format, tmp_path):
    system = system_type(steps=1, batch=1, **params)
    clip = create_clip([(0.1, 0.2, 0, 0, 0)], 0.3, audio_format, sample_rate=system.sample_rate)
    system.fit(InMemoryClips([clip], tmp_path))
    system.threshold = 1e-9
    for sample_count in (len(clip.audio), 100):
        events = system.predict(replace(clip, audio=clip.audio[:sample_count]))
        assert np.isfinite(events[["azimuth", "elevation"]].to_numpy()).all()
        if system_type is not SmnEvent:
            assert 0 < events.offset.max() - sample_count / system.sample_rate <= 0.16


def test_equal_stages_are_trained_once_and_run_once_per_clip(tmp_path, executed_steps, monkeypatch):
    clips = InMemoryClips(CLIPS, tmp_path)
    trained_systems = []
    trained_stage_counts = []
    for system_type in (TwoStageAug, SedNet, Smn, SmnEvent, TwoStage):
        trained_systems.append(fit_system(system_type(**MINIMAL_PARAMS), clips))
        trained_stage_counts.append(executed_steps.count(0))
    assert trained_stage_counts == [2, 2, 3, 4, 6]
    *cutout_digests, plain_digest = (get_digests(system)[0] for system in trained_systems)
    assert len(set(cutout_digests)) == 1
    assert plain_digest not in cutout_digests

    forward_calls = []
    attributed_seconds = []
    compute_outputs = Model.compute_outputs

    def record_forward(stage_model, features, *conditioning):
        forward_calls.extend(features)
        return compute_outputs(stage_model, features, *conditioning)

    monkeypatch.setattr(Model, "compute_outputs", record_forward)
    monkeypatch.setattr(base_system, "add_attributed_time", attributed_seconds.append)
    base_system.get_analysis_cache.cache_clear()
    for clip in CLIPS:
        for system in trained_systems:
            system.predict(clip)
    assert len(forward_calls) == len(CLIPS) * 6
    assert len(attributed_seconds) == len(CLIPS) * 3
    assert min(attributed_seconds) > 0


def test_localizer_is_initialized_from_detector_convolutions(shared_clips):
    system = fit_system(TwoStage(**MINIMAL_PARAMS), shared_clips)
    detector, localizer = (stage_model.network for stage_model in system.models)
    assert 0 < (detector.blocks[0][0].weight - localizer.blocks[0][0].weight).abs().max() < 0.02
    assert (detector.grus[0].weight_hh_l0 - localizer.grus[0].weight_hh_l0).abs().max() > 0.1


@pytest.mark.parametrize("validation_clips", [[], CLIPS[:1]], ids=["without validation", "with validation"])
def test_resumed_training_equals_uninterrupted_training(validation_clips, tmp_path, monkeypatch, executed_steps):
    monkeypatch.setattr(trainer, "CHECKPOINT_INTERVAL_STEPS", 2)
    resumed, uninterrupted, reseeded = (SedNet("small", steps=7, batch=2) for _ in range(3))
    clips = InMemoryClips(CLIPS, tmp_path / "resumed", validation_clips)
    interrupt_training(resumed, clips, interrupted_step=5)
    resumed.fit(clips)
    assert executed_steps == [0, 1, 2, 3, 4, 4, 5, 6]

    uninterrupted.fit(replace(clips, directory=tmp_path / "uninterrupted"))
    assert get_digests(resumed) == get_digests(uninterrupted)
    assert resumed.models[0].threshold == uninterrupted.models[0].threshold
    reseeded.fit(replace(clips, seed=1))
    assert get_digests(reseeded) != get_digests(resumed)


def test_resumed_training_with_dropout_and_new_mixtures_equals_uninterrupted_training(tmp_path, monkeypatch):
    def create_clips(epoch):
        return [create_clip([(0.1, 0.9, epoch % 2, 10 * epoch, 0)], 1, sample_rate=24_000)]

    monkeypatch.setattr(trainer, "CHECKPOINT_INTERVAL_STEPS", 2)
    resumed, uninterrupted, without_new_mixtures = (DcaseBaseline(epochs=4, batch=1, augment=True) for _ in range(3))
    clips = InMemoryClips(create_clips(0), tmp_path / "resumed", clips_by_epoch=create_clips)
    interrupt_training(resumed, clips, interrupted_step=3)
    assert [path.name for path in clips.scratch.glob("remix-*/*")] == ["3"]
    resumed.fit(clips)
    assert not list(clips.scratch.glob("remix-*"))
    uninterrupted.fit(replace(clips, directory=tmp_path / "uninterrupted"))
    without_new_mixtures.fit(InMemoryClips(create_clips(0), tmp_path / "fixed"))
    assert get_digests(resumed) == get_digests(uninterrupted) != get_digests(without_new_mixtures)


@pytest.mark.parametrize(("augment", "expected_elevation"), [(None, 1), (False, 0)])
def test_small_v2_trains_on_mixtures_of_epoch_1_unless_augment_is_false(augment, expected_elevation, tmp_path):
    def create_clips(epoch):
        return [create_clip([(0.1, 0.9, 0, 0, epoch)], 1)]

    clips = InMemoryClips(create_clips(0), tmp_path, clips_by_epoch=create_clips)
    system = fit_system(SedNet("small-v2", steps=2, batch=2, augment=augment), clips)
    assert system.models[0].label_range.max_elevation == expected_elevation


def test_channel_swaps_teach_conformer_unseen_directions_and_it_learns_distance(tmp_path):
    def create_example(azimuth):
        clip = create_clip([(0.2, 2, 0, azimuth, 0)], sample_rate=24_000)
        return replace(clip, truth=replace(clip.truth, events=replace(clip.truth.events, distance=np.array([1.5]))))

    system = ResnetConformer("small", steps=50, batch=8)
    system.stages = [replace(system.stages[0], segment_frames=25).with_training(chunk_frames=25)]
    system.fit(InMemoryClips([create_example(45)], tmp_path))
    unseen_clip = create_example(-135)
    assert compute_f_score(system, [unseen_clip]) > 0.8
    assert system.predict(unseen_clip).distance.median() == pytest.approx(1.5, abs=0.2)


@pytest.mark.parametrize("system_type", [TwoStage, Smn, SmnEvent])
def test_candidates_follow_unchanged_events(system_type, shared_clips):
    events = fit_system(system_type(**OVERFIT_PARAMS), shared_clips).predict(CLIPS[0])
    rows = fit_system(system_type(**OVERFIT_PARAMS, min_score=0), shared_clips).predict(CLIPS[0])
    pd.testing.assert_frame_equal(rows[~rows.candidate].drop(columns="candidate"), events)
    assert len(rows) == 31 * 2  # each output frame of each class or slot


def test_validation_selects_weights_and_threshold_and_stops_early(tmp_path, monkeypatch, executed_steps):
    monkeypatch.setattr(trainer, "CHECKPOINT_INTERVAL_STEPS", 2)
    errors_and_thresholds = iter([(0.5, 0.2), (0.1, 0.6), (0.3, 0.4), (0.2, 0.5)])
    monkeypatch.setattr(ClasswiseObjective, "evaluate", lambda *_: next(errors_and_thresholds))
    validated, expected = (SedNet("small", steps=step_count, batch=4) for step_count in (20, 4))
    for system in (validated, expected):
        (stage,) = system.stages
        system.stages = [replace(stage, training=replace(stage.training, decay_start=1, patience=4))]

    validated.fit(InMemoryClips(CLIPS, tmp_path, [create_clip([(0.2, 1, 1, 0, 0)])]))
    assert len(executed_steps) == 8
    assert validated.models[0].threshold == 0.6
    expected.fit(InMemoryClips(CLIPS, tmp_path))
    assert get_digests(validated) == get_digests(expected)


@pytest.mark.parametrize("system_type", [TwoStage, SmnEvent])
def test_loaded_system_gives_equal_predictions(system_type, shared_clips, tmp_path):
    trained = fit_system(system_type(**OVERFIT_PARAMS), shared_clips)
    trained.save(tmp_path)
    loaded = system_type(**OVERFIT_PARAMS)
    loaded.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.predict(CLIPS[0]), trained.predict(CLIPS[0]))
    with pytest.raises(DataError, match=r"trained on format 'foa' with the classes low, high; got .* classes a, b"):
        loaded.predict(replace(CLIPS[0], classes=("a", "b")))
    with pytest.raises(DataError, match=r"'foa'.*got (format )?'mic'"):
        loaded.predict(replace(CLIPS[0], format="mic"))


def test_long_clip_is_processed_in_segments(shared_clips, monkeypatch):
    system = fit_system(TwoStage(**OVERFIT_PARAMS), shared_clips)
    monkeypatch.setattr(model, "MAX_SEGMENT_FRAMES", 112)
    base_system.get_analysis_cache.cache_clear()
    assert compute_f_score(system, CLIPS) > 0.85
    base_system.get_analysis_cache.cache_clear()


def truncate_file(path):
    path.write_bytes(path.read_bytes()[:-1000])


def flip_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def read_arrays(path):
    with np.load(path) as archive:
        return dict(archive)


def remove_tensor(path):
    arrays = read_arrays(path)
    del arrays["network/mean"]
    np.savez(path, **arrays)


def replace_fingerprint(path):
    arrays = read_arrays(path)
    _, metadata = json.loads(arrays["header"].item())
    np.savez(path, **arrays | {"header": json.dumps(["other", metadata])})


def insert_pickle(path):
    class CreateMarkerOnLoad:
        def __reduce__(self):
            return os.mkdir, (str(path.parent / "unpickled"),)

    np.savez(path, **read_arrays(path) | {"network/mean": np.array([CreateMarkerOnLoad()])})


@pytest.fixture(scope="module")
def interrupted_directory(tmp_path_factory):
    """The checkpoints of a `SedNet` whose training of 3 steps was interrupted after 2."""
    directory = tmp_path_factory.mktemp("interrupted")
    interrupt_training(SedNet("small", steps=3, batch=2), InMemoryClips(CLIPS, directory), interrupted_step=2)
    return directory


@pytest.mark.parametrize(
    ("corrupt_file", "cause"),
    [
        (truncate_file, "is corrupt"),
        (flip_bit, "is corrupt"),
        (remove_tensor, "is corrupt"),
        (insert_pickle, "is corrupt"),
        (replace_fingerprint, "has another configuration"),
    ],
)
def test_invalid_model_and_checkpoint_are_rejected(corrupt_file, cause, shared_clips, interrupted_directory, tmp_path):
    system = fit_system(SedNet("small", steps=3, batch=2), shared_clips)
    system.save(tmp_path)
    model_path = tmp_path / "stage1.npz"
    corrupt_file(model_path)
    with pytest.raises(DataError, match=f"{model_path}: the weights file {cause}"):
        system.load(tmp_path)

    clips = InMemoryClips(CLIPS, shutil.copytree(interrupted_directory, tmp_path / "interrupted"))
    (checkpoint_path,) = clips.checkpoints.glob("*/checkpoint.npz")
    corrupt_file(checkpoint_path)
    with pytest.raises(DataError, match=f"{checkpoint_path}: the weights file {cause}"):
        system.fit(clips)
    assert not list(tmp_path.rglob("unpickled"))


def test_missing_model_and_model_of_other_system_are_rejected(shared_clips, tmp_path):
    with pytest.raises(DataError, match=r"stage1\.npz: the weights file is missing"):
        SedNet(**MINIMAL_PARAMS).load(tmp_path)
    fit_system(SedNet(**MINIMAL_PARAMS), shared_clips).save(tmp_path)
    for other_system in (SeldNet(**MINIMAL_PARAMS), SedNet()):
        with pytest.raises(DataError, match=r"stage1\.npz: the weights file has another configuration"):
            other_system.load(tmp_path)


def test_clips_without_events_are_rejected(tmp_path):
    with pytest.raises(DataError, match="training clips contain no event"):
        SedNet(**MINIMAL_PARAMS).fit(InMemoryClips([create_clip([])], tmp_path))


def test_creating_system_does_not_import_torch():
    code = "import sys; from seldbench.systems.neural.systems import Smn; Smn(); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)

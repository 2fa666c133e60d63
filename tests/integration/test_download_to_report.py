"""The documented commands, from `data fetch` to a report, on synthetic archives with the published layouts."""

import hashlib
import io

import h5py
import numpy as np
import pytest
import soundfile
from documented_commands import read_commands
from download_cases import make_deflate64_zip, make_split_zip, make_zip
from download_mirror import server
from paths import REPOSITORY
from project import get_summary_values
from typer.testing import CliRunner

from seldbench.benchmark.cli import app
from seldbench.reports.folder import open_run
from seldbench.scenes.downloads.registry import FileMetadata, load_registry

__all__ = ["server"]

SAMPLE_RATE = 16000


@pytest.fixture
def publish(server, tmp_path, monkeypatch):
    """Return a function that serves files under their registry names. Only their checksums and sizes are replaced."""
    monkeypatch.chdir(tmp_path)

    def publish_files(name, files):
        for resource in load_registry()[name].resources:
            for filename in resource.files.keys() & files.keys():
                server.files[f"/{name}/{filename}"] = content = files[filename]
                checksum = resource.files[filename].checksum and f"md5:{hashlib.md5(content).hexdigest()}"
                monkeypatch.setitem(resource.files, filename, FileMetadata(checksum=checksum, size=len(content)))

    return publish_files


def invoke_documented_command(page, line, *extra_arguments):
    assert line.split() in [command.arguments for command in read_commands(REPOSITORY / page)]
    result = CliRunner().invoke(app, [*line.split(), *extra_arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output


def encode_wav(samples, sample_rate=SAMPLE_RATE):
    soundfile.write(buffer := io.BytesIO(), samples, sample_rate, "PCM_16", format="WAV")
    return buffer.getvalue()


def make_nigens_zip():
    """One class and `general`, with one sound per fold. Unlisted files bring the count to the registry's 897."""
    rng, times = np.random.default_rng(0), np.arange(0, 0.7, 1 / SAMPLE_RATE)
    members = {f"NIGENS/general/unlisted{index}.wav": encode_wav(np.ones(1) / 2) for index in range(897 - 16)}
    for fold in range(1, 9):
        filenames = []
        for label, frequency in {"dog": 400, "general": 1000}.items():
            filenames.append(filename := f"{label}/Sound+{fold}_01.wav")
            samples = 0.4 * np.sin(2 * np.pi * frequency * times) + rng.normal(0, 0.02, len(times))
            members[f"NIGENS/{filename}"] = encode_wav(samples)
            if label != "general":
                members[f"NIGENS/{filename}.txt"] = b"0.0\t0.7\n"
        members[f"NIGENS/NIGENS_8-foldSplit_fold{fold}_wo_timit.flist"] = "\n".join(filenames).encode()
    return make_deflate64_zip(members)


def make_sofa():
    """360 horizontal directions at 3 m, with interaural time and level differences."""
    azimuths = np.arange(-180, 180)
    lateral = np.sin(np.radians(azimuths))[:, None] * [1, -1]
    taps = np.arange(64) - 32 + 15 * lateral[..., None]
    with h5py.File(buffer := io.BytesIO(), "w") as file:
        file["Data.IR"], file["Data.SamplingRate"] = (1 + lateral[..., None] / 2) * np.sinc(taps), [44100.0]
        file["SourcePosition"] = [(azimuth, 0, 3) for azimuth in azimuths]
        file["SourcePosition"].attrs["Type"] = "spherical"
    return buffer.getvalue()


def make_dcase2019_clips(folds, audio_prefix, metadata_prefix):
    """Return the audio and annotation members of 100 clips per fold, each one N3D plane wave of noise for 1 s."""
    audio, metadata = {}, {}
    for fold in folds:
        rng = np.random.default_rng(fold)
        for index in range(1, 101):
            name = f"split{fold}_ir{(index - 1) // 20}_ov1_{index}" if fold else f"split0_{index}"
            azimuth = 10 * int(rng.integers(-18, 18))
            gains = [1, 3**0.5 * np.sin(np.radians(azimuth)), 0, 3**0.5 * np.cos(np.radians(azimuth))]
            audio[f"{audio_prefix}/{name}.wav"] = encode_wav(rng.normal(0, 0.05, (SAMPLE_RATE, 1)) * gains)
            header = "sound_event_recording,start_time,end_time,ele,azi,dist"
            metadata[f"{metadata_prefix}/{name}.csv"] = f"{header}\ncough,0.0,1.0,0,{azimuth},1\n".encode()
    return audio, metadata


def test_trowitzsch2019_runs_from_fetch_to_report(publish, tmp_path):
    publish("nigens", {"NIGENS.zip": make_nigens_zip()})
    publish("qu-kemar", {"QU_KEMAR_anechoic_3m.sofa": make_sofa()})
    size = "size={train_files_per_class: 1, test_files_per_class: 1, min_seconds: 0}"
    # Two scenes replace the 468 of the published catalogue, which does not depend on the downloads.
    (tmp_path / "scenes.yaml").write_text("test: [{layouts: [[45], [-30, 30]]}]\ntrain: [{layouts: [[0], [40, -40]]}]")
    settings = size, "conditions={}", f"catalogue={tmp_path / 'scenes.yaml'}"
    options = [*(argument for setting in settings for argument in ("--set", setting)), "--jobs", "0"]

    invoke_documented_command("benchmark/bundled/trowitzsch2019.yaml", "data fetch nigens qu-kemar")
    invoke_documented_command("docs/results.md", "run trowitzsch2019", *options)

    run = open_run(tmp_path / "runs/trowitzsch2019")
    assert not run.failures
    assert set(run.summary.dropna(subset="value")["system"]) == {"segregated", "fullstream"}
    assert "NIGENS" in (tmp_path / "runs/trowitzsch2019/report.html").read_text()


def test_dcase2019_runs_from_fetch_to_report(publish, tmp_path):
    audio, metadata = make_dcase2019_clips(range(1, 5), "foa_dev", "metadata_dev")
    volumes = dict(zip(["foa_dev.z01", "foa_dev.z02", "foa_dev.zip"], make_split_zip(audio, 3), strict=True))
    publish("dcase2019", volumes | {"metadata_dev.zip": make_zip(metadata)})
    audio, metadata = make_dcase2019_clips([0], "proj/asignal/DCASE2019/dataset/foa_eval", "metadata_eval")
    publish("dcase2019", {"foa_eval.zip": make_split_zip(audio, 1)[0], "metadata_eval.zip": make_zip(metadata)})
    # The networks of the bundled file have their published size, so only the system without training is run.
    options = "--set", "size={train_clips: 1, test_clips: 2}", "--system", "ss-hist", "--jobs", "0"

    invoke_documented_command("docs/recordings.md", "data fetch dcase2019")
    invoke_documented_command("docs/recordings.md", "run dcase2019", "--set", "folds=[1]", *options)
    page = "benchmark/bundled/dcase2019.yaml"
    invoke_documented_command(page, "data fetch dcase2019 --part evaluation")
    invoke_documented_command(
        page, "run dcase2019 --set split=cao-evaluation --out runs/dcase2019-evaluation", *options
    )

    for directory in (tmp_path / "runs/dcase2019", tmp_path / "runs/dcase2019-evaluation"):
        assert get_summary_values(open_run(directory), "ss-hist")["de"] == pytest.approx(0, abs=1e-3)
        assert "ss-hist" in (directory / "report.html").read_text()

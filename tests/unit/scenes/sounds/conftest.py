"""Sound banks of noise files."""

import pytest
from sound_files import write_noise


@pytest.fixture
def bank_root(tmp_path):
    for label in ("cat", "dog", "General"):
        for index in range(8):
            write_noise(tmp_path / "sounds" / label / f"{index}.wav")
    return tmp_path / "sounds"


@pytest.fixture
def nigens(tmp_path):
    """Noise in the layout and the formats of NIGENS."""
    root = tmp_path / "extracted"
    root.mkdir()
    formats = [(44100, "PCM_16"), (25000, "PCM_24"), (48000, "FLOAT"), (44100, "MS_ADPCM")]
    for fold in range(1, 9):
        names = [f"{kind}/a+{fold}.wav" for kind in ("alarm", "femaleScream", "maleScream", "general")]
        (root / f"NIGENS_8-foldSplit_fold{fold}_wo_timit.flist").write_text("\r\n".join(names) + "\r\n")
        for name in names:
            write_noise(root / name, 0.5, formats[fold % 4][0], 1 + fold % 2, subtype=formats[fold % 4][1])
            if not name.startswith("general"):
                (root / f"{name}.txt").write_text("0.1\t0.2\n0.3\t0.4\tmaleScream\n0.4\t0.45\tunknown-type\n")
    write_noise(root / "alarm/unlisted.wm.wav")
    return root

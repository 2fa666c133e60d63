"""Banks in the layouts of ESC-50, UrbanSound8K and FSD50K, read with the recipes of the manual."""

import re

import numpy as np
import pytest
import soundfile
import yaml
from paths import REPOSITORY

from seldbench.benchmark.config import load_benchmark
from seldbench.benchmark.experiment_builder.sounds import load_sounds
from seldbench.scenes.common.errors import InputError

RECIPES = {
    recipe["sounds"]["directory"]: recipe["sounds"]
    for recipe in map(
        yaml.safe_load, re.findall(r"```yaml\n(.*?)```", (REPOSITORY / "docs/sounds.md").read_text(), re.S)
    )
}


def write_file(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n")


def write_sound(path, seed, gain=0.1):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, gain * np.random.default_rng(seed).standard_normal(800), 16000)


def load(directory, sounds):
    (directory / "benchmark.yaml").write_text(yaml.safe_dump({"sounds": sounds}))
    return load_sounds(load_benchmark(directory / "benchmark.yaml"), 16000)


def get_files(bank, split):
    return {sound.file.rpartition("/")[2]: sound.label for sound in bank.select_targets(split, None, 0)}


@pytest.fixture
def esc50(tmp_path):
    """Recording 7 is in folds 4 and 5, as two of the real ones are, and one sound is silent."""
    rows = ["filename,fold,target,category,esc10,src_file,take"]
    for index, (fold, label, source) in enumerate(
        [(1, "dog", 1), (2, "dog", 2), (5, "dog", 3), (3, "rain", 4), (4, "rain", 7), (5, "rain", 7), (1, "rain", 8)]
    ):
        write_sound(tmp_path / f"ESC-50-master/audio/{index}.wav", index, gain=0 if source == 8 else 0.1)
        rows.append(f"{index}.wav,{fold},{int(label == 'rain')},{label},True,{source},A")
    write_file(tmp_path / "ESC-50-master/meta/esc50.csv", rows)
    return RECIPES["ESC-50-master"]


def test_esc50_skips_leaked_and_silent_sounds(tmp_path, esc50):
    bank = load(tmp_path, esc50)
    assert get_files(bank, "train") == {"0.wav": "dog", "1.wav": "dog", "3.wav": "rain"}
    assert get_files(bank, "test") == {"2.wav": "dog", "5.wav": "rain"}
    assert bank.name == "the sounds in 'ESC-50-master' (2 of 7 skipped as invalid)"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"skip_invalid": False}, r"5.wav \(test\) and audio/4.wav \(training\) come from one recording"),
        ({"label": "class"}, "esc50.csv: no header with the columns filename and class"),
        ({"file": "filename"}, r"esc50.csv, line 2: .*ESC-50-master/0.wav is missing"),
        ({"classes": ["dog", "rein"]}, "no sound has the class 'rein' of `classes`; did you mean 'rain'"),
        ({"index": "meta/esc.csv"}, "sounds.index: .* does not exist; did you mean 'esc50.csv'"),
        ({"split": "take"}, "line 2: split 'A' is not train"),
        ({"fold": "fold", "split": "take"}, "not both"),
    ],
)
def test_invalid_recipe_is_rejected(tmp_path, esc50, changes, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, esc50 | changes)


def test_urbansound8k_tests_its_last_two_folds(tmp_path):
    rows = ["slice_file_name,fsID,start,end,salience,fold,classID,class"]
    for index in range(20):
        fold, label = index // 2 + 1, ("siren", "drilling")[index % 2]
        write_sound(tmp_path / f"UrbanSound8K/audio/fold{fold}/{index}.wav", index)
        rows.append(f"{index}.wav,{100 + index},0.5,4.5,{index % 3},{fold},{index % 2},{label}")
    write_file(tmp_path / "UrbanSound8K/metadata/UrbanSound8K.csv", rows)
    recipe = RECIPES["UrbanSound8K"]
    assert set(get_files(load(tmp_path, recipe), "test")) == {"16.wav", "17.wav", "18.wav", "19.wav"}
    with pytest.raises(InputError, match=r"column 'start' is not supported.*list it in `ignore_columns`"):
        load(tmp_path, recipe | {"ignore_columns": []})


def test_fsd50k_keeps_sounds_with_exactly_one_chosen_class(tmp_path):
    recipe = RECIPES["FSD50K"] | {"classes": ["Bark", "Meow"]}
    labels = ["Bark,Dog,Animal", "Meow,Cat,Animal", "Bark,Meow,Animal", "Guitar,Music"]
    for offset, table, header in [(0, "dev", "fname,labels,mids,split"), (10, "eval", "fname,labels,mids")]:
        rows = [
            f'{offset + i},"{text}",/m/{i}' + (f",{'val' if i else 'train'}" if not offset else "")
            for i, text in enumerate(labels)
        ]
        write_file(tmp_path / f"FSD50K/FSD50K.ground_truth/{table}.csv", [header, *rows])
        for index in range(offset, offset + 4):
            write_sound(tmp_path / f"FSD50K/FSD50K.{table}_audio/{index}.wav", index)
    bank = load(tmp_path, recipe)
    assert get_files(bank, "train") == {"0.wav": "Bark", "1.wav": "Meow"}
    assert get_files(bank, "test") == {"10.wav": "Bark", "11.wav": "Meow"}
    assert get_files(load(tmp_path, recipe | {"other_classes": "general"}), "test")["13.wav"] == "general"
    with pytest.raises(InputError, match="column 'table' looks like a split"):
        load(tmp_path, recipe | {"split": None})

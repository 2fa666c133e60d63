"""The annotation files of sounds."""

import pytest

from seldbench.scenes.common.errors import DataError
from seldbench.scenes.sounds.annotations import read_annotation
from seldbench.scenes.sounds.bank import load_bank


@pytest.mark.parametrize(
    "text",
    [
        "0.5\t1.25\n",
        "0.5 1.25",
        "0,5 1,25",
        "0.5 1.25\tdog",
        "0,5;1,25\r\n\r\n",
        "0.5,1.25\n",
        "onset\toffset\n0.5\t1.25\tDog\n",
        "0,5\t1,25\t\n",
        "5.000000000000000000e-01 1.250000000000000000e+00\n",
        "# onset duration\n5.0e-01,7.5e-01\n",
        "Start and end of events\nonset,duration\n0.5,0.75\n",
        "Recorded 12 March 2024\n\nLength (s);Class;Start (s)\n0,75;dog;0,5\n",
        "start times  end times\n0.5 1.25\n",
        "onset_ms,offset_ms\n500,1250\n",
        "offset,onset\n1.25,0.5\n",
        ",filename,onset,offset,event_label\n0,a.wav,0.5,1.25,dog\n",
        "0.5\t1.25\tdog\n\\\t200.0\t3000.0\n",
        "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tDelta Time (s)\tSpecies\n"
        "1\tWaveform 1\t1\t0.5\t1.25\t200\t0.75\tdog\n1\tSpectrogram 1\t1\t0.5\t1.25\t200\t0.75\tdog\n",
    ],
)
def test_annotation_format_variants_give_same_events(tmp_path, text):
    (path := tmp_path / "a.txt").write_text(text, newline="")
    assert read_annotation(path, "dog", 2, {"dog": "dog"}, True) == [(0.5, 1.25, "dog")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0.5\t0.2", "not an interval"),
        ("n/a\t1\n1\t2", "line 1"),
        ("", "lists no event"),
        ("500\t900", "lasts 2 s"),
        ("0\t1\n0.5", "line 2"),
        ("0\t1\tdgo", "did you mean 'dog'"),
        ("0\t1\n#N/A\t1.5", "line 2: expected onset"),
        ("0\t900", "give onset and offset in seconds"),
        ("1\t1\tdog", "lists no event with a duration"),
        ("Anfang;Dauer\n0.5;0.75", "unknown header 'Anfang;Dauer'"),
        ("times duration\n0.5 0.75", "unknown header"),
        ("start_frame,end_frame\n0,1", "not in seconds"),
        ("onset,offset,label,confidence\n0,1,dog,0.2", "unknown column 'confidence'"),
        ("file,onset,offset\nb.wav,0,1", "belongs to 'b.wav'"),
    ],
)
def test_invalid_annotation_is_rejected(tmp_path, text, message):
    (path := tmp_path / "a.txt").write_text(text)
    with pytest.raises(DataError, match=message):
        read_annotation(path, "dog", 2, {"dog": "dog"}, True)


@pytest.mark.parametrize("suffix", [".wav.txt", ".txt", ".CSV", ".wav.tsv", "_labels.txt", ".Table.1.selections.txt"])
def test_annotation_is_found_under_its_common_names(bank_root, suffix):
    for index in range(8):
        (bank_root / f"dog/{index}{suffix}").write_text(f"0.1\t0.2{index}")
    events = [sound.events for sound in load_bank(bank_root).sounds if sound.label == "dog"]
    assert events == [[[0.1, float(f"0.2{index}"), "dog"]] for index in range(8)]
    (bank_root / "dog/0.lab").write_text("0.1\t0.3")
    with pytest.raises(DataError, match="has two annotation files"):
        load_bank(bank_root)


def test_nigens_event_past_the_end_of_its_sound_is_dropped(nigens):
    (nigens / "alarm/a+1.wav.txt").write_text("0.1\t0.2\n7\t8\n")
    assert load_bank(nigens).sounds[0].events == [[0.1, 0.2, "alarm"]]

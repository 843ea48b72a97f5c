"""The truth that `tx` writes, what `rx` saves, and the score that `classify` gives."""

import json

import pytest
import sigmf
from gnuradio.advdefense.recordings.reading import open_recording
from gnuradio.advdefense.recordings.truth import truths
from stand_ins import Air, installed
from support import call

TEST = ["--test", "--modulation", "QPSK"]


def truth_in(path):
    ((note, truth),) = truths(open_recording(path))
    return note, truth


def test_tx_writes_valid_sigmf_with_the_truth_and_no_key(tmp_path, key_file):
    path = tmp_path / "sent.sigmf-meta"
    call("tx", *TEST, "--frames", 3, "--sink", path, "--strength", 0.5)
    sigmf.fromfile(path).validate()
    note, truth = truth_in(path)
    assert (note.start, note.count) == (0, open_recording(path).length)
    assert (truth.modulation, truth.defense, truth.link.frames) == ("QPSK", "generator", 3)
    assert truth.settings["defense_options"] == {"strength": 0.5}

    call("tx", *TEST, "--frames", 1, "--sink", path, "--key-file", key_file)
    assert truth_in(path)[1].defense == "keyed"
    assert json.loads(key_file.read_text())["key"][:16] not in path.read_text()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m["global"]["core:extensions"][0].update(version="2.0.0"), "version 2.0.0"),
        (lambda m: m["annotations"][0].update({"advdefense:gain": "loud"}), "gain cannot be"),
        (lambda m: m["annotations"][0]["advdefense:link"].update(frames=0), "one frame or more"),
    ],
)
def test_a_truth_that_cannot_be_read_is_named(change, message, tmp_path):
    path = tmp_path / "sent.sigmf-meta"
    call("tx", *TEST, "--frames", 1, "--sink", path, "--defense", "none")
    metadata = json.loads(path.read_text())
    change(metadata)
    path.write_text(json.dumps(metadata))
    with pytest.raises(ValueError, match=message):
        truth_in(path)


def test_rx_saves_what_it_heard_and_where_it_overflowed(tmp_path):
    heard, radio = tmp_path / "heard.sigmf-meta", ["--freq", "915M", "--gain", 20]
    with installed(Air(tmp_path / "air", overflows=[(30_000, 500)])):
        sender = ["--frames", 4, "--sink", "usrp:a", "--defense", "none", "--rate", "250k"]
        call("tx", *TEST, *sender, *radio)
        live = call("rx", *TEST, "--source", "usrp:b", *radio, "--rate", "250k", "-o", heard).data
    recording = open_recording(heard)
    assert [capture.start for capture in recording.captures] == [0, 30_000]
    assert (recording.frequency, recording.sample_rate) == (915e6, 250e3)
    again = call("rx", *TEST, "--source", heard).data
    assert again["lost"] == live["lost"] == [[1, 1]]
    with pytest.raises(ValueError, match="also an input"):
        call("rx", *TEST, "--source", heard, "-o", heard)
    with pytest.raises(ValueError, match="one place"):
        call("rx", tmp_path / "x.cf32", *TEST[1:], "--source", heard, "-o", tmp_path / "x.cf32")

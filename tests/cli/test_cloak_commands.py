import json

import numpy as np
import pytest
from cloak_support import FRAME, band_limited, error_db
from gnuradio.advdefense.defenses.keyed.keys import create_key_file
from gnuradio.advdefense.recordings.metadata import Annotation
from gnuradio.advdefense.recordings.writing import write_recording
from support import call, launch


@pytest.fixture
def clean(tmp_path, rng, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (samples := band_limited(rng, FRAME + 999) * np.float32(1e-3)).tofile("clean.cf32")
    return samples


@pytest.mark.parametrize("air", ["air.cf32", "air.ci16", "air.sigmf-meta"])
def test_a_recording_comes_back(air, clean, key_file):
    options = "--key-file", key_file, "--bandwidth"
    assert call("cloak", "clean.cf32", air, *options, "400k", "--rate", "1M").data["frames"] == 2
    report = call("uncloak", air, "back.cf32", *options, 0.4)
    assert (report.data["samples"], report.data["frames_lost"]) == (2 * FRAME, 0)
    assert error_db(np.fromfile("back.cf32", np.complex64), clean) < -40


def test_no_metadata_that_describes_the_signal_passes(clean, key_file, tmp_path):
    with write_recording(tmp_path / "in.sigmf-meta", 1e6, 915e6) as writer:
        writer.write(clean)
        writer.annotations.append(Annotation(0, 100, "QPSK"))
        writer.fields["core:description"] = "QPSK"
    call("cloak", "in.sigmf-meta", "air.sigmf-meta", "--key-file", key_file, "--bandwidth", "400k")
    text = (tmp_path / "air.sigmf-meta").read_text()
    assert "QPSK" not in text and json.loads(text)["captures"][0]["core:frequency"] == 915e6


def test_a_wrong_key_exits_1_says_why_and_writes_nothing(clean, key_file, tmp_path):
    call("cloak", "clean.cf32", "air.cf32", "--key-file", key_file, "--bandwidth", 0.4)
    create_key_file(tmp_path / "other.key")
    result = launch("uncloak", "air.cf32", "back.cf32", "--key-file=other.key", "--bandwidth=0.4")
    assert result.returncode == 1 and "the key is not the sender's" in result.stderr
    assert not (tmp_path / "back.cf32").exists()


@pytest.mark.parametrize(
    ("command", "output", "bandwidth", "cause"),
    [
        ("cloak", "out.cf32", 0.2, "a bandwidth of 0.4 would do"),
        ("cloak", "out.cf32", "400k", "give --rate"),
        ("cloak", "out.cf32", 0.8, "from 0.001 to 0.7"),
        ("cloak", "link.key", 0.4, "link.key"),
        ("uncloak", "out.cf32", 0.4, "found no cloaked frames"),
    ],
)
def test_a_refusal_names_its_cause(command, output, bandwidth, cause, clean, key_file, tmp_path):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(ValueError, match=cause):
        call(command, "clean.cf32", output, "--key-file", key_file, "--bandwidth", bandwidth)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before

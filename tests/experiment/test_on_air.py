"""`experiment` through the stand-ins for UHD and Soapy."""

import _thread
import json
import os
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
from gnuradio import soapy, uhd
from gnuradio.advdefense.experiment import watchdog
from gnuradio.advdefense.experiment.folder import Folder
from stand_ins import Air, environment, installed
from stand_ins.air import NOMINAL_GAIN
from stand_ins.usrps import UsrpSink
from support import COMMAND, call, launch

TUNED = ["--freq", "915M"]
PLAN = ["--modulation", "QPSK", "--frames", 3, "--verdicts", 1, "--backoff", 20, *TUNED]
CLEAN_ONLY = [*PLAN, "--defense", "none"]
SNR_AT_NO_GAIN = -16  # dB


def air_in(folder, *, is_live=False, **settings):
    """The air's SNR is for 8 dB less back-off than the plan has."""
    if is_live:
        for path in filter(None, [folder / "air", settings.get("spy_path")]):
            os.mkfifo(path)
    return Air(folder / "air", snr_db=SNR_AT_NO_GAIN + NOMINAL_GAIN + 8, **settings)


def assert_snrs_follow_the_gains(rows, key="snr_db", loss=0):
    for row in rows:
        expected = row["gain"] + SNR_AT_NO_GAIN - loss
        assert expected < -12 or row[key] == pytest.approx(expected, abs=0.5)


@pytest.mark.parametrize(
    ("sender", "recorder"), [("usrp:a", "soapy:driver=hackrf"), ("soapy:driver=hackrf", "usrp:b")]
)
def test_two_machines_that_share_only_the_air(sender, recorder, tmp_path):
    here, there = tmp_path / "here", tmp_path / "there"
    env = environment(air_in(tmp_path, is_live=True))
    words = ["experiment", "-o", str(there), "--source", recorder, *TUNED, "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, *words], env=env, **pipes) as process:
        try:
            assert any("Start the sender" in line for line in process.stderr)
            sent = launch(
                "experiment", "-o", here, *PLAN, "--gains=0,26", "--sink", sender, env=env
            )
        finally:
            process.send_signal(signal.SIGINT)
        output, _ = process.communicate(timeout=60)
    assert (sent.returncode, process.returncode) == (0, 0), sent.stderr
    assert "This will take about" in sent.stderr and len(json.loads(output)["recordings"]) == 1
    with pytest.raises(ValueError, match="only the sender's side"):
        call("report", here)
    shutil.move(there, here)

    data = call("report", here, "--verdicts", 1).data
    rows = data["rows"]
    assert not data["missing"] and not any(row["simulated"] for row in rows)
    assert [(x["defense"], x["ber"], x["accuracy"]) for x in rows] == [
        ("none", 0.5, 0),
        ("generator", 0.5, 0),
        ("none", 0, 1),
        ("generator", 0, 0),
    ]
    assert [row["settings"]["placed_by"] for row in rows] == ["timing"] * 2 + ["frames"] * 2
    (log,) = Folder(here).logs()
    sent_at = {(sent.truth.defense, sent.truth.gain): sent.start for sent in log}
    assert np.ptp([x["settings"]["start"] - sent_at[x["defense"], x["gain"]] for x in rows]) < 100
    assert_snrs_follow_the_gains(rows)
    assert rows[2]["frequency_offset_hz"] == pytest.approx(Air.error_hz, abs=20)
    assert rows[2]["settings"]["sender"]["gain"] == 26 and not rows[3]["flags"]


def test_a_third_radio_gives_the_verdicts(tmp_path):
    air = air_in(tmp_path, is_live=True, spy_path=tmp_path / "spy", spy_loss_db=20)
    radios = ["--sink", "usrp:a", "--source", "usrp:b", "--intruder", "usrp:spy"]
    with installed(air):
        rows = call("experiment", "-o", tmp_path / "x", *CLEAN_ONLY, "--gains=20,44", *radios).data[
            "rows"
        ]
    assert [(row["ber"], row["accuracy"]) for row in rows] == [(0, 0), (0, 1)]
    assert_snrs_follow_the_gains(rows)
    assert_snrs_follow_the_gains(rows, "intruder_snr_db", 20)


def test_a_lost_device_stops_the_run_and_the_rest_is_sent_later(tmp_path, monkeypatch):
    monkeypatch.setattr(watchdog, "_PATIENCE", 1.0)
    folder = tmp_path / "x"
    command = ["experiment", "-o", folder, *CLEAN_ONLY, "--gains=20:29:3", "--sink", "usrp:a"]
    air = air_in(tmp_path, is_live=True, lost_after=1_200_000)
    with installed(air), pytest.raises(RuntimeError, match="usrp:b was lost"):
        call(*command, "--source", "usrp:b")
    monkeypatch.undo()
    air.lost_after = None
    with installed(air):
        report = call(*command, "--source", "usrp:b")
    assert not report.failure and [row["ber"] for row in report.data["rows"]] == [0] * 4
    gains = sorted([sent.truth.gain for sent in log] for log in Folder(folder).logs())
    assert gains[0][0] == 20 and 20 not in gains[1] and gains[1][-1] == 29
    assert_snrs_follow_the_gains(report.data["rows"])


@pytest.mark.parametrize("stop", [KeyboardInterrupt, RuntimeError])
def test_a_sender_that_is_stopped_or_lost_logs_only_what_left_it(stop, tmp_path, monkeypatch):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    folder, work, stalls = tmp_path / "x", UsrpSink.work, []
    command = ["experiment", "-o", folder, *CLEAN_ONLY, "--gains=20,23", "--sink", "usrp:a"]

    def stall_within_the_second_point(self, inputs, outputs):
        if self.gain == 20 or not inputs[0].any():
            return work(self, inputs, outputs)
        if stop is KeyboardInterrupt and not stalls:
            stalls.append(_thread.interrupt_main())
        time.sleep(0.01)
        return 0

    monkeypatch.setattr(UsrpSink, "work", stall_within_the_second_point)
    monkeypatch.setattr(watchdog, "_PATIENCE", 2.0)
    with installed(air_in(tmp_path)):
        with pytest.raises(stop):
            call(*command)
        monkeypatch.undo()
        assert call(*command).data == {"sent": 1}
        assert "sent already" in call(*command).text
    assert sorted([x.truth.gain for x in log] for log in Folder(folder).logs()) == [[20], [23]]


@pytest.mark.parametrize(
    ("recorder", "flag"), [("usrp:b", "overflows"), ("soapy:driver=lime", "samples went missing")]
)
def test_dropped_samples_are_flagged_and_misplace_nothing(recorder, flag, tmp_path):
    air, folder = air_in(tmp_path), tmp_path / "x"
    with installed(air):
        call("experiment", "-o", folder, *CLEAN_ONLY, "--gains=23,26", "--sink", "usrp:a")
        ((first, second),) = Folder(folder).logs()
        air.overflows = [(first.start + 30_000, 5_000)]
        seconds = (second.start + 2 * second.samples) / 1e6
        call("experiment", "-o", folder, "--source", recorder, *TUNED, "--duration", seconds)
    broken, whole = call("report", folder, "--verdicts", 1).data["rows"]
    assert flag in broken["flags"] and broken["frames_lost"] == 1
    assert (whole["flags"], whole["ber"]) == ([], 0)


def test_a_silent_point_behind_an_overflow_is_missing_and_not_guessed(tmp_path):
    air, folder = air_in(tmp_path, overflows=[(400_000, 50_000)]), tmp_path / "x"
    with installed(air):
        call("experiment", "-o", folder, *CLEAN_ONLY, "--gains=0,26", "--sink", "usrp:a")
        call("experiment", "-o", folder, "--source", "usrp:b", *TUNED, "--duration", 1.3)
    data = call("report", folder, "--verdicts", 1).data
    assert [x["gain"] for x in data["rows"]] == [26] and [x["gain"] for x in data["missing"]] == [0]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--sink", "usrp:a", "--gains", 10], "needs a frequency"),
        (["--sink", "usrp:", "--gains", 10, *TUNED], "name the device"),
        (["--sink", "usrp:a", "--quick", *TUNED], "no default gains"),
        (["--sink", "usrp:a", "--gains", "10,90", *TUNED], "so not 90 dB"),
        (["--sink", "usrp:a", "--gains", "10,20.6", *TUNED], "up to 21, which is above"),
    ],
)
def test_nothing_radiates_unasked_or_above_the_highest_gain(words, message, tmp_path):
    small = ["--modulation", "QPSK", "--defense", "none", "--frames", 1]
    with installed(air_in(tmp_path)) as devices, pytest.raises(ValueError, match=message):
        call("experiment", "-o", tmp_path / "x", *small, *words)
    assert not any(device.radiated for device in devices) and not (tmp_path / "x").exists()


def test_the_real_sinks_count_what_they_take():
    assert hasattr(uhd.uhd_python.usrp_sink, "nitems_read") and hasattr(soapy.sink, "nitems_read")


def test_the_air_holds_the_points_at_their_own_gains_and_nothing_else(tmp_path):
    folder = tmp_path / "x"
    with installed(air_in(tmp_path)):
        call("experiment", "-o", folder, *PLAN, "--gains=20,14", "--sink", "usrp:a")
    air, (log,) = np.fromfile(tmp_path / "air", np.complex64), Folder(folder).logs()
    assert len({sent.truth.link.payload for sent in log}) == 4
    for sent in log:
        span = air[sent.start : sent.start + sent.samples]
        levels = 10 * np.log10(np.mean(np.abs(span.reshape(3, -1)) ** 2, 1))
        assert levels == pytest.approx([sent.truth.gain - NOMINAL_GAIN - 20] * 3, abs=0.3)
        span[:] = 0
    assert not air.any()

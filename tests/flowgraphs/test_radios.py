"""No radio is opened: these run against the stand-ins."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from gnuradio import blocks, gr
from gnuradio.advdefense.flowgraphs.radios import RadioSettings, open_radio
from gnuradio.advdefense.flowgraphs.radios import radio as checks
from stand_ins import Air, environment, installed
from support import COMMAND, ROOT, call, launch, signal, wait_until

USRP, LIME, HACKRF = ("usrp:serial=1", "soapy:driver=lime", "soapy:driver=hackrf")
SETTINGS = RadioSettings(915e6, 2e6, 30.0, occupied=0.16)
TUNED = ["--freq", "915MHz", "--gain", "20"]


@pytest.fixture
def air(tmp_path):
    return Air(tmp_path / "air")


@pytest.fixture
def devices(air, monkeypatch):
    # The stand-ins keep no time, so this machine's load is beside the point.
    monkeypatch.setattr("gnuradio.advdefense.cli.tx._check_speed", lambda *arguments: None)
    monkeypatch.setattr(checks, "_LOCK_SECONDS", 0.1)
    with installed(air) as opened:
        yield opened


def set_up(name, transmit=True, **changes):
    return open_radio(gr.top_block(), name, replace(SETTINGS, **changes), transmit)


@pytest.mark.parametrize("transmit", [False, True])
@pytest.mark.parametrize(("name", "antenna"), [(USRP, "RX2"), (LIME, "BAND2")])
def test_every_setting_reaches_the_device_and_is_read_back(name, antenna, transmit, devices):
    radio = set_up(name, transmit, antenna=antenna, clock="external")
    (device,) = devices
    assert device.address == name.partition(":")[2]
    assert (device.lo, device.mixer, device.rate, device.gain) == (917e6, -2e6, 2e6, 30)
    assert (device.antenna, device.clock) == (antenna, "external")
    locked = True if name == USRP else None
    assert radio.readings == checks.Readings(915e6, 2e6, 2e6, 30, antenna, "external", locked)
    assert device.get_bandwidth(0) / 2 >= 2e6 + 2e6 / 2


@pytest.mark.parametrize(
    ("name", "changes", "offset"),
    [
        (USRP, {"frequency": 6e9}, -2e6),
        (LIME, {"frequency": 3.8e9}, -2e6),
        (USRP, {"rate": 32e6}, 8e6),
        (HACKRF, {}, 0.5e6),
        (HACKRF, {"occupied": 0.6}, 0),
    ],
)
def test_the_lo_goes_where_there_is_room(name, changes, offset, devices):
    readings = set_up(name, **changes).readings
    assert readings.frequency == changes.get("frequency", 915e6)
    assert readings.lo_offset == devices[0].lo - readings.frequency == offset


@pytest.mark.parametrize(
    ("name", "changes", "cause"),
    [
        (USRP, {"frequency": 9e9}, "tuned to 6.0"),
        (USRP, {"frequency": 915.0}, "not 915 Hz"),
        (LIME, {"frequency": 9e9}, "cannot tune to 9e"),
        (HACKRF, {"frequency": 9e9}, "cannot tune to 9e"),
        (USRP, {"rate": 3e6}, "nearest is 2909090"),
        (HACKRF, {"rate": 250e3}, "nearest is 1000000"),
        (USRP, {"gain": 90.0}, "from 0 to 76 dB"),
        (LIME, {"gain": 70.0}, "from -12 to 61 dB"),
        (USRP, {"clock": "external"}, "external clock did not lock"),
        (HACKRF, {"antenna": "RX2"}, "not supported"),
    ],
)
def test_a_setting_that_the_device_does_not_meet_is_refused(name, changes, cause, air, devices):
    air.has_reference = False
    with pytest.raises(RuntimeError, match=f"cannot open {name}: .*{cause}"):
        set_up(name, **changes)


@pytest.mark.parametrize(
    ("setter", "changes", "cause"),
    [
        ("set_gain", {}, "gain is 0 dB, not 30"),
        ("set_antenna", {"antenna": "BAND2"}, "antenna is BAND1"),
        ("set_clock_source", {"clock": "external"}, "clock is internal"),
    ],
)
def test_a_setting_that_a_driver_ignores_is_refused(setter, changes, cause, devices, monkeypatch):
    monkeypatch.setattr(f"stand_ins.SoapySink.{setter}", lambda *arguments: None)
    with pytest.raises(RuntimeError, match=cause):
        set_up(LIME, **changes)


def test_a_soapy_radio_with_a_lock_sensor_has_to_lock(air, devices, monkeypatch):
    monkeypatch.setattr("stand_ins.SoapySink.list_sensors", lambda device: ["ref_locked"])
    assert set_up(LIME, clock="external").readings.clock_locked
    air.has_reference = False
    with pytest.raises(RuntimeError, match="external clock did not lock"):
        set_up(LIME, clock="external")


def test_a_hackrfs_amplifier_counts_as_gain(devices):
    assert set_up(HACKRF, transmit=False, gain=60.0).readings.gain == 60


def test_a_usrps_underruns_and_dropped_packets_are_counted(devices):
    flowgraph = gr.top_block()
    radio = open_radio(flowgraph, USRP, SETTINGS, True)
    flowgraph.connect(blocks.null_source(8), blocks.throttle(8, 1e5), radio.block)
    flowgraph.start()
    for code in ("burst_ack", "underflow_in_packet", "seq_error", "underflow"):
        devices[0].report(code)
    try:
        wait_until(lambda: radio.faults() >= 2)
    finally:
        flowgraph.stop()
        flowgraph.wait()
    assert (radio.faults(), radio.dropped_packets()) == (2, 1)


@pytest.mark.parametrize(
    ("sender", "listener"), [(USRP, USRP), (LIME, LIME), (HACKRF, HACKRF), (HACKRF, USRP)]
)
def test_a_file_gets_past_the_queue_and_the_lo_leak(sender, listener, devices, tmp_path, rng):
    (tmp_path / "in").write_bytes(data := rng.bytes(9000))
    shared = ["--modulation", "QAM64", *TUNED]
    sent = call("tx", tmp_path / "in", "--sink", sender, "--defense", "none", *shared).data
    report = call("rx", tmp_path / "out", "--source", listener, "--timeout", 10, *shared)
    assert not report.failure and (tmp_path / "out").read_bytes() == data
    assert sent["underruns"] == sent["dropped_packets"] == (0 if sender == USRP else None)
    assert report.data["overflows"] == (0 if listener == USRP else None)
    assert ("overflows unknown" in report.text) == (listener != USRP)


def test_tx_to_a_radio_needs_a_choice_of_defence(devices, key_file):
    words = ["tx", "--test", "--frames", 1, "--modulation", "QPSK", "--sink", USRP, *TUNED]
    with pytest.raises(ValueError, match=r"--key-file K.*--defense generator"):
        call(*words)
    assert not devices
    assert call(*words, "--key-file", key_file).data["defense"] == "keyed"
    assert call(*words, "--defense", "generator").data["defense"] == "generator"


def test_two_processes_share_a_pipe_as_their_air(air, key_file, rng):
    os.mkfifo(air.path)
    shared = ["-", "--key-file", key_file, "--rate", "100k", *TUNED]
    options = {"env": environment(air), "stdout": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "rx", *shared, "--source", USRP], **options) as receiver:
        try:
            sender = [*COMMAND, "tx", *shared, "--modulation", "8PSK", "--sink", LIME, "--json"]
            sent = subprocess.run(sender, input=(data := rng.bytes(3000)), timeout=100, **options)
            assert receiver.communicate(timeout=60)[0] == data
        finally:
            receiver.kill()
    assert sent.returncode == receiver.returncode == 0
    assert json.loads(sent.stdout)["underruns"] is None


@pytest.mark.parametrize(("name", "overflows"), [(USRP, 2), (LIME, None)])
def test_classify_listens_and_counts_overflows_where_it_can(name, overflows, air, devices):
    np.complex64(signal("PAM4", 65_536) / 4).tofile(air.path)
    air.overflows = ((1000, 512), (2500, 512))
    report = call("classify", name, *TUNED, "--duration", 0.5)
    assert (report.data["label"], report.data["overflows"]) == ("PAM4", overflows)


OPEN_EXAMPLES = """
import importlib, sys
from PyQt5 import Qt

application = Qt.QApplication([])
for name in sys.argv[1:]:
    example = importlib.import_module(name)
    for frequency in (915e6, 915):
        flowgraph = getattr(example, name)(freq=frequency)
        try:
            example.snippets_main_after_init(flowgraph)
            print("LO offset", flowgraph.usrp.lo - frequency)
        except SystemExit as refusal:
            print(refusal)
"""


def test_the_examples_move_the_lo_aside_and_refuse_a_clipped_frequency(air, key_file, tmp_path):
    assert key_file == tmp_path / "link.key"  # where the cloak's pair looks
    examples = sorted(ROOT.glob("examples/usrp_*.grc"))
    variables = environment(air) | {"GRC_BLOCKS_PATH": str(ROOT / "grc")}
    options = {"cwd": tmp_path, "env": variables, "text": True, "timeout": 100}
    subprocess.check_output([sys.executable, shutil.which("grcc"), "-o", ".", *examples], **options)
    names = [path.stem for path in examples]
    output = subprocess.check_output([sys.executable, "-c", OPEN_EXAMPLES, *names], **options)
    assert output.count("LO offset 1000000.0") == output.count("not 915 Hz") == 5


# A USB type and an unknown driver: neither makes a driver look on the network.
@pytest.mark.parametrize("name", ["usrp:type=b200,serial=NOSUCH", "soapy:driver=nosuchdriver"])
def test_a_missing_device_is_one_line(name):
    result = launch("rx", "--test", "--modulation", "QPSK", "--source", name, "--freq", "915M")
    assert result.returncode == 1 and result.stderr.count("\n") == 1
    assert result.stderr.startswith(f"advdefense: cannot open {name}")

"""No radio is opened. Each stand-in takes only the calls that the installed binding declares."""

import os
import re

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, soapy, uhd
from gnuradio.advdefense.flowgraphs.radios import RadioSettings, open_radio
from support import call, launch, signal, tag, wait_until

SETTINGS = RadioSettings(915e6, 2e6, 30.0, "TX/RX", "external")
RADIO_OPTIONS = ["--freq", "915MHz", "--rate", "100k"]


def accepts(method, arguments):
    """Whether one of a pybind11 method's signatures takes these positional arguments."""
    kinds = {"int": int, "float": (int, float), "str": str}
    for signature in re.findall(r"\w+\((?:self: [\w.]+(?:, )?)?(.*)\) ->", method.__doc__):
        parameters = [part for part in signature.split(", ") if part]
        types = [part.partition(": ")[2].partition(" = ")[0] for part in parameters]
        required = sum(" = " not in part for part in parameters)
        if "*args" not in signature and required <= len(arguments) <= len(parameters):
            pairs = zip(arguments, types, strict=False)
            if all(isinstance(value, kinds.get(name, object)) for value, name in pairs):
                return True
    return False


class Antenna(gr.sync_block):
    def __init__(self):
        gr.sync_block.__init__(self, "antenna", [np.complex64], None)
        self.message_port_register_out(pmt.intern("async_msgs"))
        self.sent = []

    def work(self, inputs, outputs):
        self.sent += inputs[0].tolist()
        return len(inputs[0])


class Device(gr.hier_block2):
    def __init__(self, real, inner, arguments):
        is_sink = inner.output_signature().max_streams() == 0
        port, none = gr.io_signature(1, 1, gr.sizeof_gr_complex), gr.io_signature(0, 0, 0)
        gr.hier_block2.__init__(self, "device", *((port, none) if is_sink else (none, port)))
        self.connect(*((self, inner) if is_sink else (inner, self)))
        self.real, self.inner, self.calls = real, inner, {"open": arguments}
        assert accepts(real.__init__, arguments)
        if real is REAL["usrp_sink"]:
            self.message_port_register_hier_out("async_msgs")
            self.msg_connect(inner, "async_msgs", self, "async_msgs")

    def __getattr__(self, name):
        if not name.startswith(("set_", "get_")):
            return super().__getattr__(name)

        def method(*arguments):
            assert accepts(getattr(self.real, name), arguments), (name, arguments)
            self.calls[name] = arguments
            asked = max(self.calls[name.replace("get_", "set_")], key=lambda value: value != 0)
            return (
                min(getattr(asked, "target_freq", asked), 6e9) if name.startswith("get_") else None
            )

        return method


REAL = {name: getattr(uhd.uhd_python, name) for name in ("usrp_sink", "usrp_source")} | {
    "sink": soapy.sink,
    "source": soapy.source,
}


@pytest.fixture
def devices(monkeypatch):
    """Replaces the drivers' blocks. Sources play `devices["air"]`."""
    made = {"air": blocks.null_source(gr.sizeof_gr_complex)}
    for name, real in REAL.items():

        def make(*arguments, name=name, real=real):
            inner = Antenna() if name.endswith("sink") else made["air"]
            made["last"] = Device(real, inner, arguments)
            return made["last"]

        monkeypatch.setattr(uhd if name.startswith("usrp") else soapy, name, make)
    return made


@pytest.mark.parametrize("transmit", [False, True])
@pytest.mark.parametrize("name", ["usrp:serial=1", "soapy:driver=lime"])
def test_every_setting_reaches_the_driver(name, transmit, devices):
    with open_radio(gr.top_block(), name, SETTINGS, transmit) as radio:
        calls = devices["last"].calls
    values = [
        getattr(value, "target_freq", value) for arguments in calls.values() for value in arguments
    ]
    assert radio.rate == 2e6
    assert all(wanted in values for wanted in (*vars(SETTINGS).values(), name.partition(":")[2]))
    if transmit and name.startswith("soapy"):
        assert calls["set_length_tag_name"] == ("packet_len",)


def test_a_frequency_that_the_device_would_clip_is_refused(devices):
    with (
        pytest.raises(RuntimeError, match="tuned to 6e"),
        open_radio(gr.top_block(), "usrp:serial=1", RadioSettings(9e9), True),
    ):
        pass


def test_usrp_underruns_are_counted(devices):
    flowgraph = gr.top_block()
    with open_radio(flowgraph, "usrp:serial=1", SETTINGS, True) as radio:
        flowgraph.connect(blocks.null_source(8), blocks.throttle(8, 1e6), radio.block)

        def event(code):
            fields = pmt.dict_add(
                pmt.make_dict(), pmt.intern("event_code"), pmt.list1(pmt.intern(code))
            )
            return pmt.cons(pmt.intern("uhd_async_msg"), fields)

        flowgraph.start()
        for code in ("burst_ack", "underflow_in_packet", "underflow"):
            devices["last"].inner.message_port_pub(pmt.intern("async_msgs"), event(code))
        try:
            wait_until(lambda: radio.faults() >= 2)
        finally:
            flowgraph.stop()
            flowgraph.wait()
    assert radio.faults() == 2


def test_soapy_faults_are_counted_from_its_letters(devices):
    with open_radio(gr.top_block(), "soapy:driver=lime", SETTINGS, False) as radio:
        for text in (b"sOs", b"O sU", b"sO\n"):
            os.write(2, text)
    assert radio.faults() == 3


@pytest.mark.parametrize("name", ["usrp:serial=1", "soapy:driver=lime"])
def test_a_file_crosses_a_live_link_and_rx_stops_by_itself(name, devices, tmp_path, rng):
    (tmp_path / "in").write_bytes(data := rng.bytes(3000))
    call("tx", tmp_path / "in", "--modulation", "8PSK", "--sink", name, *RADIO_OPTIONS)
    air = [0j] * 3000 + devices["last"].inner.sent
    devices["air"] = blocks.vector_source_c(air, True)
    report = call("rx", tmp_path / "out", "--modulation", "8PSK", "--source", name, *RADIO_OPTIONS)
    assert not report.failure and (tmp_path / "out").read_bytes() == data


def test_classify_listens_to_a_usrp_and_counts_its_overflows(devices):
    tags = [tag(offset, "rx_time", (offset, 0.0)) for offset in (0, 1000, 2500)]
    devices["air"] = blocks.vector_source_c(
        np.complex64(signal("PAM4", 4096)).tolist(), False, 1, tags
    )
    result = call("classify", "usrp:serial=1", *RADIO_OPTIONS, "--duration", 30).data
    assert (result["label"], result["overflows"]) == ("PAM4", 2)


# A USB type and an unknown driver: neither makes a driver look on the network.
@pytest.mark.parametrize("name", ["usrp:type=b200,serial=NOSUCH", "soapy:driver=nosuchdriver"])
def test_a_missing_device_is_one_line(name):
    result = launch("rx", "--test", "--modulation", "QPSK", "--source", name, "--freq", "915M")
    assert result.returncode == 1 and result.stderr.count("\n") == 1
    assert result.stderr.startswith(f"advdefense: cannot open {name}")

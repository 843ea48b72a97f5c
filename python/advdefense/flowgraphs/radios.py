"""The one seam to hardware: every call to gr-uhd and gr-soapy is here.

A driver is imported only when its device is named.
"""

import importlib
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from gnuradio import gr

from ..blocks.radio_faults import OverflowCounter, UnderrunCounter
from ..blocks.transmitter import LENGTH_TAG

DEFAULT_RATE = 1e6  # samples a second
_DRIVERS = {"usrp": "uhd", "soapy": "soapy"}


@dataclass(frozen=True)
class RadioSettings:
    """None leaves the device's own default."""

    frequency: float | None = None  # Hz
    rate: float | None = None  # samples a second
    gain: float | None = None  # dB
    antenna: str | None = None
    clock: str | None = None  # internal, external or gpsdo


@dataclass
class Radio:
    block: Any
    rate: float  # what the device really runs at
    faults: Callable[[], int]  # underruns of a sink, overflows of a source


def is_radio(name: str) -> bool:
    return name.partition(":")[0] in _DRIVERS


def check_radio(name: str, settings: RadioSettings) -> tuple[str, str]:
    """The driver and the device's arguments, if both a device and a frequency are named."""
    kind, _, arguments = name.partition(":")
    if not arguments.strip():  # with none, a driver would search the network and take any device
        example = "usrp:type=b200" if kind == "usrp" else "soapy:driver=lime"
        raise ValueError(f"name the device after {kind}:, as in {example}")
    if not settings.frequency:
        raise ValueError(f"{name} needs a frequency: give --freq, as in --freq 915M")
    return _DRIVERS[kind], arguments


@contextmanager
def open_radio(
    flowgraph: gr.top_block, name: str, settings: RadioSettings, transmit: bool
) -> Iterator[Radio]:
    """Open and tune `usrp:ARGS` or `soapy:ARGS`, and wire its fault counter into `flowgraph`."""
    driver_name, arguments = check_radio(name, settings)
    try:
        driver = importlib.import_module(f"gnuradio.{driver_name}")
    except ImportError as error:
        raise RuntimeError(f"{name} needs gr-{driver_name}, which is missing: {error}") from error
    with ExitStack() as stack:
        try:
            if driver_name == "uhd":
                radio = _usrp(flowgraph, driver, arguments, settings, transmit)
            else:
                block = _soapy(driver, arguments, settings, transmit)
                faults = stack.enter_context(_count_on_stderr(b"sU" if transmit else b"sO"))
                radio = Radio(block, block.get_sample_rate(0), faults)
        except (RuntimeError, ValueError, IndexError) as error:
            raise RuntimeError(f"cannot open {name}: {error}") from error
        wanted = settings.rate or DEFAULT_RATE
        if abs(radio.rate / wanted - 1) > 1e-5:  # the other end would not match
            raise ValueError(
                f"{name} cannot run at {wanted:g} S/s; its nearest is {radio.rate:.9g}"
            )
        yield radio


def _usrp(
    flowgraph: gr.top_block, uhd: Any, arguments: str, settings: RadioSettings, transmit: bool
) -> Radio:
    stream = uhd.stream_args(cpu_format="fc32", channels=[0])
    # With no length tag named, the sink follows tx_sob and tx_eob.
    usrp = uhd.usrp_sink(arguments, stream, "") if transmit else uhd.usrp_source(arguments, stream)
    if settings.clock:
        usrp.set_clock_source(settings.clock, 0)
    usrp.set_samp_rate(settings.rate or DEFAULT_RATE)
    usrp.set_center_freq(uhd.tune_request(settings.frequency), 0)
    _check_frequency(settings, usrp.get_center_freq(0))
    if settings.gain is not None:
        usrp.set_gain(settings.gain, 0)
    if settings.antenna:
        usrp.set_antenna(settings.antenna, 0)
    counter = UnderrunCounter() if transmit else OverflowCounter()
    if transmit:
        flowgraph.msg_connect(usrp, "async_msgs", counter, "events")
    else:
        flowgraph.connect(usrp, counter)
    return Radio(usrp, usrp.get_samp_rate(), lambda: counter.count)  # which keeps the counter alive


def _soapy(soapy: Any, arguments: str, settings: RadioSettings, transmit: bool) -> Any:
    device = (soapy.sink if transmit else soapy.source)(arguments, "fc32", 1, "", "", [""], [""])
    if settings.clock:
        device.set_clock_source(settings.clock)
    device.set_sample_rate(0, settings.rate or DEFAULT_RATE)
    device.set_frequency(0, settings.frequency)
    _check_frequency(settings, device.get_frequency(0))
    if settings.gain is not None:
        device.set_gain(0, settings.gain)
    if settings.antenna:
        device.set_antenna(0, settings.antenna)
    if transmit:
        device.set_length_tag_name(LENGTH_TAG)
    return device


def _check_frequency(settings: RadioSettings, actual: float) -> None:
    """Drivers clip a frequency to their range, which would radiate where nobody asked."""
    if abs(actual - (settings.frequency or 0)) > 1e3:
        raise ValueError(f"it tuned to {actual:.9g} Hz, not {settings.frequency:.9g} Hz")


@contextmanager
def _count_on_stderr(marker: bytes) -> Iterator[Callable[[], int]]:
    """gr-soapy reports faults only as letters on standard error. Count them as they pass."""
    count = 0
    (reader, writer), original = os.pipe(), os.dup(2)

    def forward() -> None:
        nonlocal count
        last = b""
        while text := os.read(reader, 4096):
            count += (last + text).count(marker)
            last = text[-1:]
            os.write(original, text)

    thread = threading.Thread(target=forward, daemon=True)
    thread.start()
    os.dup2(writer, 2)
    os.close(writer)
    try:
        yield lambda: count
    finally:
        os.dup2(original, 2)
        thread.join()
        os.close(reader)
        os.close(original)

"""Any other radio, through gr-soapy.

A sink has no fault counts: gr-soapy never calls readStreamStatus, where drivers report underruns.
"""

import re
from typing import Any

from gnuradio import gr

from ...bindings.native_blocks import flush_samples, hardware_of
from ...blocks.radio_faults import OverflowCounter
from . import lo_offset
from .radio import (
    DEFAULT_RATE,
    Radio,
    RadioSettings,
    Readings,
    check_gain_range,
    check_rate,
    check_readings,
    is_virtual,
    wait_for_lock,
)

# The hardware keys of those whose drivers report each overflow. Lime's and Pluto's report none.
_REPORT_OVERFLOWS = re.compile("hackrf|b2[01]|advdefense", re.IGNORECASE)
_HACKRF_STAGES = {"AMP", "LNA", "VGA"}  # of its receiver
_LNA_MOST, _LNA_STEP, _VGA_STEP = 40, 8, 2  # dB
_AMP_FROM = 52  # dB in all, from which SoapyHackRF turns the amplifier on


def open_soapy(
    flowgraph: gr.top_block, soapy: Any, arguments: str, settings: RadioSettings, transmit: bool
) -> Radio:
    # A sink gets no length tag and so sends one stream. With one, a write that times out on a
    # burst's first sample makes gr-soapy see that tag twice, and throw samples away.
    device = (soapy.sink if transmit else soapy.source)(arguments, "fc32", 1, "", "", [""], [""])
    locked = _set_clock(device, settings.clock)
    rate, frequency = _set_rate(device, settings.rate or DEFAULT_RATE), settings.frequency or 0.0
    on_device, on_host = lo_offset.plan(settings, rate, _make_room(device, rate))
    # Some drivers read back whatever they were given, even if the hardware refused it.
    nearest = _nearest(frequency + on_host, device.get_frequency_range(0))
    if nearest != frequency + on_host:
        raise ValueError(f"it cannot tune to {frequency:.9g} Hz; its nearest is {nearest:.9g} Hz")

    def tune(offset: float) -> float:
        device.set_frequency(0, frequency + on_host)  # a LimeSDR Mini picks its antenna only here
        if not offset:
            return device.get_frequency(0)
        device.set_frequency(0, "RF", _nearest(frequency + offset, lo_range))
        oscillator = device.get_frequency(0, "RF")
        device.set_frequency(0, "BB", frequency - oscillator)
        # A USRP's receiver listens at RF - BB.
        if abs(device.get_frequency(0) - frequency) > 1.5 * abs(oscillator - frequency):
            device.set_frequency(0, "BB", oscillator - frequency)
        return oscillator

    def set_gain(gain: float) -> float:
        gains = device.get_gain_range(0)
        check_gain_range(gain, gains.minimum(), gains.maximum())
        if set(device.list_gains(0)) == _HACKRF_STAGES:
            _set_hackrf_stages(device, gain)
        else:
            device.set_gain(0, gain)
        return _gain(device)

    lo_range = device.get_frequency_range(0, "RF") if on_device else []
    offset = lo_offset.tune_aside(frequency, on_device, tune)
    if settings.antenna:
        device.set_antenna(0, settings.antenna)
    if settings.gain is not None:
        if not transmit and device.has_gain_mode(0):
            device.set_gain_mode(0, False)  # automatic gain would override ours
        set_gain(settings.gain)
    readings = Readings(
        (_mixed_frequency(device) if on_device else device.get_frequency(0)) - on_host,
        offset,
        rate,
        _gain(device),
        device.get_antenna(0),
        device.get_clock_source() or None,
        locked,
        is_virtual(arguments),
    )
    check_readings(settings, readings)
    hardware = hardware_of(device)
    common = (device, readings, set_gain, flush_samples(hardware, rate))
    if transmit:
        block, taken = lo_offset.connect_sink(flowgraph, device, on_host / rate)
        return Radio(block, *common, taken)
    block = lo_offset.connect_source(flowgraph, device, on_host / rate)
    counter = OverflowCounter("rx_rate", bool(_REPORT_OVERFLOWS.search(hardware)))
    flowgraph.connect(device, counter)
    return Radio(block, *common, faults=counter.overflows, overflow_places=counter.places)


def _mixed_frequency(device: Any) -> float:
    """Where it is tuned once "BB" has been set. SoapyLMS7's overall reading leaves that out."""
    overall, oscillator = device.get_frequency(0), device.get_frequency(0, "RF")
    return oscillator + device.get_frequency(0, "BB") if abs(overall - oscillator) < 1 else overall


def _nearest(value: float, ranges: list[Any]) -> float:
    """The closest value within `ranges`. A driver that lists none sets no limit."""
    allowed = (min(max(value, span.minimum()), span.maximum()) for span in ranges)
    return min(allowed, key=lambda candidate: abs(candidate - value), default=value)


def _set_clock(device: Any, clock: str | None) -> bool | None:
    """Whether it is locked to the reference; None if there is none, or no sensor to tell."""
    if clock:
        device.set_clock_source(clock)
    if clock in (None, "internal") or "ref_locked" not in device.list_sensors():
        return None
    return wait_for_lock(
        f"its {clock} clock", lambda: device.read_sensor("ref_locked") in (True, "true")
    )


def _set_rate(device: Any, rate: float) -> float:
    check_rate(rate, _nearest(rate, device.get_sample_rate_range(0)))
    device.set_sample_rate(0, rate)
    return device.get_sample_rate(0)


def _make_room(device: Any, rate: float) -> float:
    """Widen the analogue filter for an LO offset. Returns the band that can be shifted, in Hz."""
    if not {"RF", "BB"} <= set(device.list_frequencies(0)):
        return 0.0
    mixer = 2 * max((span.maximum() for span in device.get_frequency_range(0, "BB")), default=0)
    wanted = min(mixer, 3 * rate)  # the band, and an offset of one rate to either side
    if device.get_bandwidth(0) < wanted:
        device.set_bandwidth(0, _nearest(wanted, device.get_bandwidth_range(0)))
    return min(mixer, device.get_bandwidth(0))


def _set_hackrf_stages(device: Any, gain: float) -> None:
    """SoapyHackRF shares a gain out in 1 dB steps, and reads that back. The chip drops the rest."""
    device.set_gain(0, _AMP_FROM * (gain >= _AMP_FROM))  # by name, AMP is set only while streaming
    rest = gain - abs(device.get_gain(0, "AMP"))
    low_noise = min(_LNA_MOST, 2 / 3 * rest // _LNA_STEP * _LNA_STEP)
    device.set_gain(0, "LNA", low_noise)
    device.set_gain(0, "VGA", (rest - low_noise) // _VGA_STEP * _VGA_STEP)


def _gain(device: Any) -> float:
    """Some releases of SoapyHackRF read the receive amplifier's 14 dB back as -14."""
    amplifier = device.get_gain(0, "AMP") if "AMP" in device.list_gains(0) else 0.0
    return device.get_gain(0) - 2 * min(amplifier, 0.0)

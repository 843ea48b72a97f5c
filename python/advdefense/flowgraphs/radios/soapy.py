"""Any other radio, through gr-soapy.

It has no fault counts. gr-soapy never calls readStreamStatus, where drivers report underruns, and
the Lime and Pluto drivers report no overflow.
"""

from typing import Any

from gnuradio import gr

from . import lo_offset
from .radio import (
    DEFAULT_RATE,
    Radio,
    RadioSettings,
    Readings,
    check_gain_range,
    check_rate,
    check_readings,
    wait_for_lock,
)

# gr-soapy's stop() closes the stream at once, and the driver discards what it has queued.
# SoapyHackRF holds 15 buffers and a partly filled one, and libhackrf 4 more.
_HACKRF_FLUSH = (15 + 1 + 4) * 131_072
# LimeSuite's queue is the longest that we know. The rest is for transfers under way on the bus.
_FLUSH = 4_194_304 + 524_288


def soapy_flush(arguments: str) -> int:
    return _HACKRF_FLUSH if "driver=hackrf" in arguments else _FLUSH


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
        if not offset:
            device.set_frequency(0, frequency + on_host)
            return device.get_frequency(0)
        device.set_frequency(0, "RF", _nearest(frequency + offset, lo_range))
        oscillator = device.get_frequency(0, "RF")
        device.set_frequency(0, "BB", frequency - oscillator)
        return oscillator

    def set_gain(gain: float) -> float:
        gains = device.get_gain_range(0)
        check_gain_range(gain, gains.minimum(), gains.maximum())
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
        device.get_frequency(0) - on_host,
        offset,
        rate,
        _gain(device),
        device.get_antenna(0),
        device.get_clock_source() or None,
        locked,
    )
    check_readings(settings, readings)
    flush = soapy_flush(arguments)
    block = lo_offset.connect_device(flowgraph, device, on_host / rate, flush, transmit)
    return Radio(block, device, readings, set_gain, flush)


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


def _gain(device: Any) -> float:
    """Some releases of SoapyHackRF read the receive amplifier's 14 dB back as -14."""
    amplifier = device.get_gain(0, "AMP") if "AMP" in device.list_gains(0) else 0.0
    return device.get_gain(0) - 2 * min(amplifier, 0.0)

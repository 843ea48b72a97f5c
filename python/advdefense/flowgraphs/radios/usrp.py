"""A USRP, through gr-uhd."""

from typing import Any

from gnuradio import gr

from ...bindings.native_blocks import flush_samples, pad_end
from ...blocks.radio_faults import OverflowCounter, SinkEventCounter
from . import lo_offset
from .radio import (
    DEFAULT_RATE,
    Radio,
    RadioSettings,
    Readings,
    bridged_hardware,
    check_gain_range,
    check_readings,
    is_virtual,
    wait_for_lock,
)


def open_usrp(
    flowgraph: gr.top_block, uhd: Any, arguments: str, settings: RadioSettings, transmit: bool
) -> Radio:
    stream = uhd.stream_args(cpu_format="fc32", channels=[0])
    # With no length tag named, the sink follows tx_sob and tx_eob.
    usrp = uhd.usrp_sink(arguments, stream, "") if transmit else uhd.usrp_source(arguments, stream)
    locked = _set_clock(usrp, settings.clock)
    usrp.set_samp_rate(settings.rate or DEFAULT_RATE)
    rate, frequency = usrp.get_samp_rate(), settings.frequency or 0.0
    # The digital mixer runs at the master clock's rate, inside the analogue filter.
    width = min(usrp.get_bandwidth(0), usrp.get_clock_rate(0))
    on_device, on_host = lo_offset.plan(settings, rate, width)

    def tune(offset: float) -> float:
        centre = frequency + on_host
        request = uhd.tune_request(centre, offset) if offset else uhd.tune_request(centre)
        return usrp.set_center_freq(request, 0).actual_rf_freq

    def set_gain(gain: float) -> float:
        gains = usrp.get_gain_range(0)
        check_gain_range(gain, gains.start(), gains.stop())
        usrp.set_gain(gain, 0)
        return usrp.get_gain(0)

    offset = lo_offset.tune_aside(frequency, on_device, tune)
    if settings.antenna:
        usrp.set_antenna(settings.antenna, 0)
    if settings.gain is not None:
        set_gain(settings.gain)
    readings = Readings(
        usrp.get_center_freq(0) - on_host,
        offset,
        rate,
        usrp.get_gain(0),
        usrp.get_antenna(0),
        usrp.get_clock_source(0),
        locked,
        is_virtual(arguments),
    )
    check_readings(settings, readings)
    if "lo_locked" in usrp.get_sensor_names(0):
        wait_for_lock("its local oscillator", lambda: usrp.get_sensor("lo_locked", 0).to_bool())

    flush = flush_samples(bridged_hardware(arguments), rate)
    common = (usrp, readings, set_gain, flush)
    if transmit:
        block, taken = lo_offset.connect_sink(flowgraph, usrp, on_host / rate)
        if (more := flush - flush_samples("usrp", rate)) > 0:  # the limiter takes it for a USRP
            flowgraph.connect(padding := pad_end(more), block)
            block = padding
        events = SinkEventCounter()
        flowgraph.msg_connect(usrp, "async_msgs", events, "events")
        return Radio(block, *common, taken, events.underruns, events.dropped_packets)
    block = lo_offset.connect_source(flowgraph, usrp, on_host / rate)
    counter = OverflowCounter("rx_time")
    flowgraph.connect(usrp, counter)
    return Radio(block, *common, faults=counter.overflows, overflow_places=counter.places)


def _set_clock(usrp: Any, clock: str | None) -> bool | None:
    """Whether it is locked to the reference; None if there is none, or no sensor to tell."""
    if clock:
        usrp.set_clock_source(clock, 0)
    if clock in (None, "internal") or "ref_locked" not in usrp.get_mboard_sensor_names(0):
        return None
    return wait_for_lock(
        f"its {clock} clock", lambda: usrp.get_mboard_sensor("ref_locked", 0).to_bool()
    )

"""Keeps the local oscillator (LO) off the signal.

A transmitter leaks its LO, and a receiver shows DC at its own. The sender's leak arrives off DC by
the two radios' frequency error, so that no DC blocker removes it.
"""

import math
from collections.abc import Callable
from typing import Any

from gnuradio import blocks, fft, filter, gr

from ...blocks.dac_limiter import dac_limiter
from .radio import RadioSettings

_LEAST_DEVICE_OFFSET = 0.6  # of the rate: past the band's edge at 0.5, and its filter's skirt
_HOST_OFFSET = 0.25  # of the rate: as far from the LO as from the band's edge
# The filter behind a shift on the host passes up to 0.17 of the rate, and stops from 0.23.
_CUTOFF, _TRANSITION = 0.2, 0.04
_WIDEST_ON_HOST = 0.34
_SOURCE_BUFFER = 1 << 18  # samples. A B200's own queue holds an eighth of that


def plan(settings: RadioSettings, rate: float, width: float) -> tuple[float, float]:
    """The LO offset in Hz for the device's mixer to undo, and that for the host. One is 0.

    `width` is the band around the LO, in Hz, that the device can pass and shift digitally.
    """
    offset = min(rate, (width - rate) / 2)
    if offset >= _LEAST_DEVICE_OFFSET * rate:
        return offset, 0.0
    return 0.0, _HOST_OFFSET * rate if settings.occupied <= _WIDEST_ON_HOST else 0.0


def tune_aside(frequency: float, offset: float, tune: Callable[[float], float]) -> float:
    """Put the LO above the signal or, at the top of its range, below it. Returns the offset.

    `tune` takes an offset and returns the frequency that the LO took.
    """
    actual = tune(offset) - frequency
    return actual if abs(actual) >= offset / 2 else tune(-offset) - frequency


def connect_sink(
    flowgraph: gr.top_block, device: Any, shift: float
) -> tuple[Any, Callable[[], int]]:
    """Put the host's stages ahead of `device`. Returns the first, and `Radio.taken`.

    `shift` is how far above the signal the device is tuned, in cycles a sample.
    """
    limiter = dac_limiter(0)  # it flushes the driver, and a shift may turn a peak onto an axis
    stages = [blocks.rotator_cc(-2 * math.pi * shift), limiter] if shift else [limiter]
    flowgraph.connect(*stages, device)
    return stages[0], lambda: device.nitems_read(0) - limiter.padded()


def connect_source(flowgraph: gr.top_block, device: Any, shift: float) -> Any:
    """Put the host's stages behind `device`, and return the last. `shift` is as for a sink."""
    device.set_min_output_buffer(0, _SOURCE_BUFFER)
    if not shift:
        return device
    taps = filter.firdes.low_pass(1, 1, _CUTOFF, _TRANSITION, fft.window.WIN_BLACKMAN)
    stages = [device, blocks.rotator_cc(2 * math.pi * shift), filter.fft_filter_ccf(1, taps)]
    flowgraph.connect(*stages)
    return stages[-1]

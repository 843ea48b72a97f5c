"""Measures how fast a transmitter's blocks run on this machine."""

import time
from typing import Any

from gnuradio import blocks, gr

from ..blocks.dac_limiter import dac_limiter
from ..blocks.frame_source import frame_source
from .link import Link
from .running import run_checked

_LONGEST = 10.0  # seconds


def transmit_rate(link: Link, defense: dict[str, Any] | None, seconds: float = 1.0) -> float:
    """Samples a second, by the clock, from the test sequence to the DAC."""
    sink = blocks.null_sink(gr.sizeof_gr_complex)
    stages = [
        frame_source(link.modulation, link.code_rate),
        *link.transmit_stages(defense),
        dac_limiter(),
    ]
    flowgraph = gr.top_block()
    flowgraph.connect(*stages, sink)
    readings: list[tuple[float, int]] = []

    def has_enough() -> bool:
        now, count = time.monotonic(), sink.nitems_read(0)
        if not readings or count > readings[-1][1]:
            readings.append((now, count))
        elapsed = now - readings[0][0]
        return elapsed > _LONGEST or (elapsed > seconds and len(readings) > 2)

    run_checked(flowgraph, *stages, on_tick=has_enough)
    if len(readings) < 3:
        return 0.0
    (start, first), (end, last) = readings[1], readings[-1]
    return (last - first) / (end - start)

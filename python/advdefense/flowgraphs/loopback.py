"""Runs random bits through the ideal link in simulation."""

from typing import Any

import numpy as np
from gnuradio import blocks, gr

from ..blocks.front_end import front_end
from ..phy.channels import Channel
from .link import Link
from .running import run_checked


def count_errors(
    link: Link,
    channel: Channel,
    bits: int,
    seed: int,
    defense: dict[str, Any] | None = None,
    tap: Any = None,
) -> int:
    """How many of that many random `bits` arrive wrong.

    `defense` holds the perturber's keywords. The sink `tap` gets the samples as they are sent.
    """
    payload = np.random.default_rng(seed).integers(0, 2, bits, np.uint8)
    sending, decoded = link.transmit_stages(defense), blocks.vector_sink_b()
    stages = [*sending, front_end(**channel.streaming(seed)), link.receiver()]
    flowgraph = gr.top_block()
    flowgraph.connect(blocks.vector_source_b(payload), *stages, decoded)
    if tap is not None:
        flowgraph.connect(sending[-1], tap)
    run_checked(flowgraph, *stages)
    return int(np.count_nonzero(decoded.data()[:bits] != payload))

"""The base of the hier blocks that are one line of blocks."""

from typing import Any

from gnuradio import gr


class Chain(gr.hier_block2):
    """Connects `stages` in a row, and keeps them alive."""

    def __init__(self, name: str, *stages: Any) -> None:
        input_size = stages[0].input_signature().sizeof_stream_item(0)
        output_size = stages[-1].output_signature().sizeof_stream_item(0)
        gr.hier_block2.__init__(
            self, name, gr.io_signature(1, 1, input_size), gr.io_signature(1, 1, output_size)
        )
        self.stages = stages
        self.connect(self, *stages, self)

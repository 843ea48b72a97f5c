"""Stages that lose neither the end of a finite stream nor their alignment after a `lock()`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gnuradio import blocks, digital, gr

from ..bindings.native_blocks import END_TAG, pad_end


class Stage(gr.basic_block):
    """Applies a function to a complex stream, and starts afresh whenever the stream does.

    It stands in for stock filters. GNU Radio 3.10 empties every buffer on `unlock()` and does not
    restore a filter's history, which would shift the stream for good.

    Parameters:
        process: Takes `memory` earlier items and whole groups of new ones, and gives the new ones'
            output.
        ratio: The items in a group, and the items that come out for it.
        memory: Zeros stand for these items at the start.
        skipped: Output items to drop at the start.
        output: The output's type.
    """

    def __init__(
        self,
        process: Callable[[np.ndarray], np.ndarray],
        ratio: tuple[int, int] = (1, 1),
        memory: int = 0,
        skipped: int = 0,
        output: type = np.complex64,
    ) -> None:
        gr.basic_block.__init__(self, "stage", [np.complex64], [output])
        self._process, (self._taken, self._given), self._skipped = process, ratio, skipped
        self._held = np.zeros(memory, np.complex64)
        self.set_output_multiple(self._given)
        self.set_relative_rate(self._given, self._taken)

    def flushed(self, zeros: int) -> list[Any]:
        """This stage behind blocks that keep it alive, and add `zeros` when the input ends."""
        # A later block would take the tag on the first zero for the end of its own input.
        gate = blocks.tag_gate(gr.sizeof_gr_complex)
        gate.set_single_key(END_TAG)
        return [pad_end(max(zeros, 1), self), gate, self]

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [self._taken]

    def general_work(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        done = self.nitems_read(0) // self._taken * self._given
        count = min(len(inputs[0]) // self._taken, len(outputs[0]) // self._given) * self._taken
        earlier = self._held if done else np.zeros_like(self._held)
        items = np.concatenate([earlier, inputs[0][:count]])
        made, self._held = self._process(items)[max(self._skipped - done, 0) :], items[count:]
        outputs[0][: len(made)] = made
        self.consume_each(count)
        return len(made)


def group_stages(size: int, tail: int = 0) -> list[Any]:
    """Pass bits in whole groups of `size`, each with `tail` more zeros.

    Random bits fill the last group. Zeros would become a bare carrier, which no defence can hide.
    """
    filling = np.random.default_rng(0).integers(0, 2, size)

    def extend(signs: np.ndarray) -> np.ndarray:
        groups = signs.real.reshape(-1, size)
        return np.pad(np.where(groups, groups > 0, filling), ((0, 0), (0, tail))).ravel()

    grouper = Stage(extend, (size, size + tail), output=np.uint8)
    return [digital.chunks_to_symbols_bc([-1, 1]), *grouper.flushed(size - 1)]

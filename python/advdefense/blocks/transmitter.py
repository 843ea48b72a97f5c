"""The framed transmitter: bits to bursts that a radio can send."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np
from gnuradio import digital

from ..link import frames
from ..phy import modem
from ..phy.codes import find_code
from ..phy.modulations import Modulation, find_modulation
from ..phy.waveform import Waveform
from .chain import Chain
from .coding import BIT_BUFFER, encoder
from .frame_block import FrameBlock, Tags

LENGTH_TAG = "packet_len"


def whitener(code_rate: str) -> Any:
    """Adds the sequence of x^15 + x + 1, so that any data gives random symbols. Self-inverse."""
    block = digital.additive_scrambler_bb(0x3, 0x5A3C, 14, find_code(code_rate).block_payload)
    block.set_max_output_buffer(BIT_BUFFER)
    return block


def burst_tags(length: int) -> Tags:
    """UHD reads either the first two or the third; Soapy reads only the third."""
    return [(0, "tx_sob", True), (length - 1, "tx_eob", True), (0, LENGTH_TAG, length)]


class FrameMapper(FrameBlock):
    """Cuts coded bits into frames of symbols. A tag on a frame's first bit sets its modulation."""

    def __init__(self, name: str, modulation: Modulation) -> None:
        super().__init__(name, [np.uint8], np.complex64)
        self._modulation = modulation
        self._bits = np.empty(0, np.uint8)
        self._changes: deque[tuple[int, str]] = deque()  # offset, name

    def frames_in(self, bits: np.ndarray) -> Iterator[tuple[np.ndarray, Modulation]]:
        self._changes.extend(self.modulation_tags(len(bits)))
        self._bits, end = np.concatenate([self._bits, bits]), self.nitems_read(0) + len(bits)
        while True:
            while self._changes and self._changes[0][0] <= end - len(self._bits):
                self._modulation = find_modulation(self._changes.popleft()[1])
            length = frames.DATA * self._modulation.bits_per_symbol
            if len(self._bits) < length:
                return
            frame, self._bits = self._bits[:length], self._bits[length:]
            yield modem.map_bits(frame, self._modulation), self._modulation


class _framer(FrameMapper):
    def __init__(self, waveform: Waveform) -> None:
        super().__init__("framer", waveform.modulation)
        self._sps, self._rolloff = waveform.sps, waveform.rolloff

    def take(self, *inputs: np.ndarray) -> None:
        for symbols, modulation in self.frames_in(inputs[0]):
            frame = frames.plain_format(modulation).build(symbols)
            samples = frames.burst(frame, Waveform(modulation, self._sps, self._rolloff))
            self.emit(samples, [(0, "modulation", modulation.name), *burst_tags(len(samples))])


class transmitter(Chain):
    """Whitens, encodes, frames and modulates a `frame_source`'s bits, in its modulation.

    Each frame leaves as one burst at unit power, with the tags that UHD and Soapy need and a
    "modulation" tag, which a perturber and an intruder sink follow.
    """

    def __init__(
        self, modulation: str, sps: int = 8, rolloff: float = 0.25, code_rate: str = "2/3"
    ) -> None:
        framer = _framer(Waveform.named(modulation, sps, rolloff))
        super().__init__("transmitter", whitener(code_rate), encoder(code_rate), framer)

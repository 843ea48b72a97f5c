"""The framed transmitter and receiver, with the keyed mask inside."""

from pathlib import Path

import numpy as np
from gnuradio import gr

from ..defenses.keyed.frame import KEYED_FORMAT
from ..defenses.keyed.mask import maskable
from ..link import frames
from ..phy.waveform import Waveform
from .chain import Chain, Composite
from .coding import BIT_BUFFER, decoder, encoder
from .frame_block import FrameBlock
from .keyed_mask import keyed_mask, keyed_unmask
from .receiver import FrameSlicer, FrameSynchroniser
from .transmitter import FrameMapper, burst_tags, whitener


class _mapper(FrameMapper):
    def take(self, *inputs: np.ndarray) -> None:
        for symbols, modulation in self.frames_in(inputs[0]):
            self.emit(symbols, [(0, "modulation", modulation.name)])


class _shaper(FrameBlock):
    def __init__(self, waveform: Waveform) -> None:
        super().__init__("burst_shaper", [np.complex64], np.complex64)
        self._waveform = waveform
        self._held = np.empty(0, np.complex64)

    def take(self, *inputs: np.ndarray) -> None:
        self._held = np.concatenate([self._held, inputs[0]])
        while len(self._held) >= KEYED_FORMAT.length:
            frame, self._held = np.split(self._held, [KEYED_FORMAT.length])
            samples = frames.burst(frame, self._waveform)
            self.emit(samples, burst_tags(len(samples)))


class keyed_transmitter(Chain):
    """The bits of a `frame_source` to masked bursts at unit power. No tag names the modulation."""

    def __init__(
        self,
        modulation: str,
        key_file: str | Path,
        sps: int = 8,
        rolloff: float = 0.25,
        code_rate: str = "2/3",
    ) -> None:
        mapper = _mapper("mapper", maskable(modulation))
        mapper.set_max_output_buffer(0, BIT_BUFFER)
        super().__init__(
            "keyed_transmitter",
            whitener(code_rate),
            encoder(code_rate),
            mapper,
            keyed_mask(modulation, key_file),
            _shaper(Waveform(KEYED_FORMAT.modulation, sps, rolloff)),
        )


class keyed_receiver(Composite):
    """Samples to the bits of each frame under this key, whatever its modulation."""

    def __init__(
        self,
        key_file: str | Path,
        sps: int = 8,
        rolloff: float = 0.25,
        code_rate: str = "2/3",
        *,
        symbols: bool = False,
    ) -> None:
        outputs = [gr.sizeof_char] + [gr.sizeof_gr_complex] * symbols
        super().__init__("keyed_receiver", gr.sizeof_gr_complex, outputs)
        self._unmask = keyed_unmask(key_file)
        self._synchroniser = FrameSynchroniser(
            KEYED_FORMAT, Waveform(KEYED_FORMAT.modulation, sps, rolloff)
        )
        slicer = FrameSlicer(frames.DATA, lambda data: data)
        decoding = (slicer, decoder(code_rate), whitener(code_rate))
        self.connect(self, self._synchroniser, self._unmask, *decoding, self)
        if symbols:
            self.connect(self._unmask, (self, 1))

    def frames(self) -> int:
        """How many keyed frames it has found, under any key."""
        return self._synchroniser.frames()

    def rejected(self) -> int:
        """How many of those did not open."""
        return self._unmask.rejected()

"""The framed receiver: samples from a radio to bits. It knows nothing of any perturbation."""

from collections import deque
from collections.abc import Callable

import numpy as np
import pmt
from gnuradio import gr

from ..bindings.native_blocks import pad_end
from ..link import frames
from ..link.frames import FrameFormat
from ..link.synchronisation import Synchroniser
from ..phy import modem
from ..phy.modulations import MODULATIONS
from ..phy.waveform import Waveform
from .chain import Composite
from .coding import decoder
from .frame_block import FrameBlock
from .preamble_detector import TAG, PreambleDetector
from .transmitter import whitener

_FLUSH_SYMBOLS = 2048  # more than the detector holds back
_SAME_FRAME_SYMBOLS = 16  # detections closer than this are of one preamble


class _synchroniser(FrameBlock):
    """Takes samples and the detector's tags, and emits each frame's symbols, known ones too."""

    def __init__(self, synchroniser: Synchroniser, delay: int) -> None:
        super().__init__("synchroniser", [np.complex64, np.complex64], np.complex64)
        self.synchroniser, self._delay = synchroniser, delay
        self.frames = 0
        self.start()

    def start(self) -> bool:
        # Silence before sample 0, so that a frame may start there.
        self._origin = -(self._delay + self.synchroniser.margin)
        self._chunks = [np.zeros(-self._origin, np.complex64)]
        self._end, self._last_start = 0, -np.inf
        self._starts: deque[int] = deque()
        return True

    def take(self, *inputs: np.ndarray) -> None:
        synchroniser, samples = self.synchroniser, inputs[0]
        if not np.isfinite(samples.view(np.float32)).all():
            raise ValueError("the input holds a sample that is not finite")
        lateness = self.nitems_read(1) - self._end + self._delay + synchroniser.margin
        tags = self.get_tags_in_window(1, 0, len(samples), pmt.intern(TAG))
        self._starts.extend(sorted(tag.offset - lateness for tag in tags))
        self._chunks.append(samples.copy())
        self._end += len(samples)
        if self._starts and self._starts[0] + synchroniser.samples_needed > self._end:
            return

        held = np.concatenate(self._chunks)
        while self._starts and self._starts[0] + synchroniser.samples_needed <= self._end:
            start = self._starts.popleft()
            if start - self._last_start < _SAME_FRAME_SYMBOLS * synchroniser.waveform.sps:
                continue
            frame = held[start - self._origin :][: synchroniser.samples_needed]
            if (symbols := synchroniser.synchronise(frame)) is not None:
                self._last_start = start
                self.frames += 1
                name = synchroniser.waveform.modulation.name
                self.emit(symbols, [(0, "modulation", name)])
        oldest = self._starts[0] if self._starts else self._end - self._delay - synchroniser.margin
        self._chunks, self._origin = [held[oldest - self._origin :]], oldest


class FrameSynchroniser(Composite):
    """Samples to the symbols of each frame that is found, at unit gain."""

    def __init__(self, format: FrameFormat, waveform: Waveform) -> None:
        super().__init__("frame_synchroniser", gr.sizeof_gr_complex, [gr.sizeof_gr_complex])
        self._detector = PreambleDetector(format, waveform)
        self._core = _synchroniser(Synchroniser(format, waveform), self._detector.delay)
        flush = pad_end(_FLUSH_SYMBOLS * waveform.sps)
        # The direct path has to wait while the detector's path fills.
        flush.set_min_output_buffer(0, 4 * _FLUSH_SYMBOLS * waveform.sps)
        self.connect(self, flush, self._core, self)
        self.connect(flush, self._detector, (self._core, 1))

    def set_format(self, format: FrameFormat, waveform: Waveform) -> None:
        self._core.synchroniser = Synchroniser(format, waveform)
        self._detector.set_format(format, waveform)

    def frames(self) -> int:
        return self._core.frames


class FrameSlicer(FrameBlock):
    """Frames of `length` symbols, each tagged with its modulation, to hard bits."""

    def __init__(self, length: int, data: Callable[[np.ndarray], np.ndarray]) -> None:
        super().__init__("slicer", [np.complex64], np.uint8)
        self._length, self._data = length, data
        self._held = np.empty(0, np.complex64)
        self._modulations: deque[str] = deque()

    def take(self, *inputs: np.ndarray) -> None:
        self._modulations.extend(name for _, name in self.modulation_tags(len(inputs[0])))
        self._held = np.concatenate([self._held, inputs[0]])
        while len(self._held) >= self._length:
            frame, self._held = self._held[: self._length], self._held[self._length :]
            modulation = MODULATIONS[self._modulations.popleft()]
            self.emit(modem.slice_symbols(self._data(frame), modulation))


class receiver(Composite):
    """Finds the frames of a `transmitter`, and gives their decoded bits for a `frame_sink`.

    It gives every frame that it finds, good or not. With `symbols`, a second output shows them.
    """

    def __init__(
        self,
        modulation: str,
        sps: int = 8,
        rolloff: float = 0.25,
        code_rate: str = "2/3",
        *,
        symbols: bool = False,
    ) -> None:
        super().__init__(
            "receiver", gr.sizeof_gr_complex, [gr.sizeof_char] + [gr.sizeof_gr_complex] * symbols
        )
        self._waveform = waveform = Waveform.named(modulation, sps, rolloff)
        format = frames.plain_format(waveform.modulation)
        self._synchroniser = FrameSynchroniser(format, waveform)
        slicer = FrameSlicer(format.length, lambda frame: frame[format.slots])
        self.connect(
            self, self._synchroniser, slicer, decoder(code_rate), whitener(code_rate), self
        )
        if symbols:
            self.connect(self._synchroniser, (self, 1))

    def set_modulation(self, modulation: str) -> None:
        waveform = Waveform.named(modulation, self._waveform.sps, self._waveform.rolloff)
        self._synchroniser.set_format(frames.plain_format(waveform.modulation), waveform)

    def frames(self) -> int:
        """How many frames it has found."""
        return self._synchroniser.frames()

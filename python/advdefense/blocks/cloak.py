"""The block that sends any band-limited signal behind a key."""

import time
from pathlib import Path

import numpy as np
import pmt
from gnuradio import gr

from ..bindings.native_blocks import END_TAG, pad_end
from ..defenses.cloak.sender import Sender, SentFrame
from ..defenses.keyed.keys import load_key
from .chain import Composite
from .failure import WORK_DONE
from .frame_block import BUFFER, LONG_BUFFER, FrameBlock, Tags

_STARTS = ("tx_sob", "tx_time")
_FOR_THE_RADIO = ("tx_time", "tx_freq", "tx_command")  # UHD's; they say nothing of the waveform
# Seconds without input that count as a pause, and not as the scheduler's doing. Silence that is
# put in where a packet ends does no harm, but elsewhere it would.
_PAUSE_AFTER_PACKET, _PAUSE_ELSEWHERE = 0.02, 0.1
_POLL_SECONDS = 0.001
# Packets that came apart stay apart in a frame: ofdm_rx loses 1 in 20 of those that touch.
_POLLS_FOR_A_GAP = 3


class _cloak(FrameBlock):
    def __init__(self, key_file: str | Path, bandwidth: float, idle: bool, length_tag: str) -> None:
        # Idle frames keep the buffer full, and input has to wait behind them.
        super().__init__("cloak", [np.complex64], np.complex64, BUFFER if idle else LONG_BUFFER)
        self._key, self._bandwidth = load_key(key_file), bandwidth
        self._fills_idle_time, self._length_tag = idle, length_tag
        self.frames = 0
        self._reset()

    def _reset(self) -> None:
        self.sender = Sender(self._key, self._bandwidth)
        self._radio_tags: Tags = []
        self._taken = 0
        # Where, in samples taken, the last packet ends. Unlike tx_eob it may prove wrong, since
        # stock resamplers and modulators pass a length tag on without changing its value.
        self._packet_end = 0
        self._waited = 0.0  # seconds after packets, for the frame that is being filled
        self._last_input, self._polls = time.monotonic(), 0
        self._has_ended = False

    def start(self) -> bool:
        self._reset()
        return super().start()

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [0] if self._acts_on_a_pause() else super().forecast(noutput_items, ninputs)

    def _acts_on_a_pause(self) -> bool:
        is_after_packet = self.sender.held > 0 and self._taken == self._packet_end
        return not self._has_ended and (self._fills_idle_time or is_after_packet)

    def general_work(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        if self._has_ended and not self._ready:
            return WORK_DONE
        return super().general_work(inputs, outputs)

    def take(self, *inputs: np.ndarray) -> None:
        samples, position, first = inputs[0], 0, self._taken
        if not len(samples):
            return self._pause()
        self._taken += len(samples)
        self._last_input, self._polls = time.monotonic(), 0
        # An end comes after its sample, and a start before the other tags on its own.
        events = [
            (i + (key == "tx_eob"), key, value) for i, key, value in self.input_tags(len(samples))
        ]
        events.sort(key=lambda event: (event[0], event[1] not in (*_STARTS, "tx_eob")))
        for index, key, value in events:
            if key == self._length_tag and pmt.is_integer(value):
                self._packet_end = first + index + pmt.to_long(value)
            if key not in (*_STARTS, *_FOR_THE_RADIO, "tx_eob", END_TAG):
                continue
            self._send(self.sender.push(samples[position:index]))
            position = index
            if key == END_TAG:
                last, self._has_ended = self.sender.flush(), True
                self.sender.check()
                return self._send(last)
            if key == "tx_eob":
                self._packet_end = first + index
            if key in (*_STARTS, "tx_eob") and not self._fills_idle_time:
                self._send(self.sender.flush())
            if key in _FOR_THE_RADIO and not (key == "tx_time" and self._fills_idle_time):
                self._radio_tags.append((0, key, value))
        self._send(self.sender.push(samples[position:]))

    def _pause(self) -> None:
        """There is room for output, and no input."""
        if not self._acts_on_a_pause():
            return
        if self._fills_idle_time:  # any wait would show on the air
            is_over = time.monotonic() - self._last_input > _PAUSE_ELSEWHERE
            if is_over or self._taken == self._packet_end:
                self._send(self.sender.flush(ends_burst=False))
            else:
                self._send([self.sender.filler()])
        elif self._waited >= _PAUSE_AFTER_PACKET:
            self._send(self.sender.flush())
        else:
            time.sleep(_POLL_SECONDS)
            self._waited, self._polls = self._waited + _POLL_SECONDS, self._polls + 1
            if self._polls == _POLLS_FOR_A_GAP:
                self._send(self.sender.push(np.zeros(self.sender.geometry.symbol, np.complex64)))

    def _send(self, frames: list[SentFrame]) -> None:
        for frame in frames:
            # UHD reads either tx_sob and tx_eob or the length. Soapy reads only the length, which
            # is given for each frame because a burst's own is not known when it starts.
            length = len(frame.samples)
            tags: Tags = [(0, self._length_tag, length)] if self._length_tag else []
            tags += [(0, "tx_sob", True)] * frame.starts_burst
            tags += [(length - 1, "tx_eob", True)] * frame.ends_burst
            self.emit(frame.samples, tags + self._radio_tags)
            self._radio_tags, self._waited = [], 0.0
            self.frames += 1


class cloak(Composite):
    """Any band-limited signal to frames of keyed noise, at unit power and the same sample rate.

    A tx_eob tag, the end of the stream, or a pause at the end of a length-tagged packet ends a
    burst, which is rounded up to whole frames. Of the input's tags only tx_time, tx_freq and
    tx_command pass. It stops the flowgraph if over 2% of the input's power is outside `bandwidth`.

    Parameters:
        key_file: From `advdefense keygen`.
        bandwidth: The input's whole width, centred on 0 Hz, over the sample rate; up to 0.7.
        idle: Keeps sending frames while there is no input, which hides when there is. The radio or
            a throttle sets their pace, and the output is one burst.
        length_tag: The name of the tag that gives a packet's length, on the input and the output.
    """

    def __init__(
        self,
        key_file: str | Path,
        bandwidth: float,
        idle: bool = False,
        length_tag: str = "packet_len",
    ) -> None:
        super().__init__("cloak", gr.sizeof_gr_complex, [gr.sizeof_gr_complex])
        self._core = _cloak(key_file, bandwidth, idle, length_tag)
        ending = pad_end(1, self._core)
        ending.set_min_output_buffer(0, LONG_BUFFER)
        self.connect(self, ending, self._core, self)

    def frame_length(self) -> int:
        """The samples in a frame, on both sides."""
        return self._core.sender.geometry.length

    def frames(self) -> int:
        """How many it has sent."""
        return self._core.frames

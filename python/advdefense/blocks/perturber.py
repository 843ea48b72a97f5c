"""The block that defends a stream."""

import threading
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from ..bindings.native_blocks import END_TAG, pad_end
from ..defenses import make_defense
from ..defenses.budget import Budget
from ..defenses.stream import DefendedStream
from ..phy.waveform import Waveform
from .failure import Fallible, stops_on_error
from .messages import settings_in

_SETTINGS = ("modulation", "strength", "spr_db", "epsilon")  # as tags, and as message keys
_BUFFER = 1 << 15  # samples; larger calls spread Python's overhead


class _perturber(Fallible, gr.basic_block):
    """Feeds a `DefendedStream`, and carries each tag to the sample that it came with."""

    def __init__(self, stream: DefendedStream, length_tag: str) -> None:
        gr.basic_block.__init__(self, "perturber", [np.complex64], [np.complex64])
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self.set_min_output_buffer(0, _BUFFER)
        self.message_port_register_in(pmt.intern("command"))
        self.set_msg_handler(pmt.intern("command"), self.handle_command)
        self._stream, self._length_tag = stream, length_tag
        self._lock = threading.Lock()
        self.settings = (stream.waveform, stream.budget)
        self._ready = np.empty(0, np.complex64)
        # Positions count samples since construction, so they survive a restart.
        self._taken = self._given = 0
        self._tags: deque[tuple[int, Any]] = deque()
        self._burst_end: int | None = None

    def change(self, **changes: Any) -> None:
        """Callable from any thread. Raises, and changes nothing, if a setting is wrong."""
        if unknown := changes.keys() - set(_SETTINGS):
            raise ValueError(f"unknown setting {min(unknown)!r}; expected one of {_SETTINGS}")
        with self._lock:
            waveform, budget = self.settings
            if "modulation" in changes:
                waveform = Waveform.named(changes.pop("modulation"), waveform.sps, waveform.rolloff)
            if changes:
                budget = Budget(**changes)
            self._stream.defense.open(waveform, budget)
            self.settings = (waveform, budget)

    @stops_on_error
    def handle_command(self, message: Any) -> None:
        self.change(**settings_in(message))

    def start(self) -> bool:
        self._stream.defense.prepare_thread()
        return True

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [0 if len(self._ready) or self.has_failed() else 1]

    @stops_on_error
    def general_work(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        if not len(self._ready):
            samples = inputs[0][: self._stream.defense.work_size]
            self._ready = self._defend(samples)
            self.consume(0, len(samples))
        count = min(len(self._ready), len(outputs[0]))
        outputs[0][:count], self._ready = self._ready[:count], self._ready[count:]
        while self._tags and self._tags[0][0] < self._given + count:
            position, tag = self._tags.popleft()
            offset = self.nitems_written(0) + position - self._given
            self.add_item_tag(0, offset, tag.key, tag.value, tag.srcid)
        self._given += count
        return count

    def _defend(self, samples: np.ndarray) -> np.ndarray:
        first, origin = self.nitems_read(0), self._taken
        pieces = [self._stream.change(*self.settings)]

        def advance(index: int) -> None:
            """Feed the stream up to `index`, and end the burst if its end is reached."""
            if self._burst_end is not None and self._burst_end <= origin + index:
                end, self._burst_end = self._burst_end, None
                advance(end - origin)
                pieces.append(self._stream.flush())
            if origin + index > self._taken:
                pieces.append(self._stream.push(samples[self._taken - origin : index]))
                self._taken = origin + index

        for tag in sorted(self.get_tags_in_window(0, 0, len(samples)), key=lambda tag: tag.offset):
            key, index = str(tag.key), tag.offset - first
            if key == END_TAG:  # on the one sample of padding, which goes no further
                advance(index)
                return np.concatenate([*pieces, self._stream.flush()])
            self._tags.append((origin + index, tag))
            if key in _SETTINGS:
                advance(index)
                self.change(**{key: pmt.to_python(tag.value)})
                pieces.append(self._stream.change(*self.settings))
            elif key == "tx_eob":
                advance(index)
                self._burst_end = origin + index + 1
            elif key in ("tx_sob", self._length_tag):
                advance(index)
                pieces.append(self._stream.flush())
                if key == self._length_tag:
                    self._burst_end = origin + index + max(1, int(pmt.to_python(tag.value)))
        advance(len(samples))
        return np.concatenate(pieces)


class perturber(gr.hier_block2):
    """Perturbs a modulated stream so that a listener's classifier misreads it.

    Every sample comes out, at its own level and with its tags. On any failure the flowgraph
    stops, and `error` and `check()` give the cause. Give the budget as at most one of `strength`,
    `spr_db` and `epsilon`. Other keywords go to the method, such as `decoy` or `steps`.
    """

    def __init__(
        self,
        modulation: str,
        sps: int = 8,
        rolloff: float = 0.25,
        method: str | None = None,
        model: str | Path | None = None,
        *,
        classes: Sequence[str] | str | None = None,
        strength: float | None = None,
        spr_db: float | None = None,
        epsilon: float | None = None,
        length_tag: str = "packet_len",
        **options: Any,
    ) -> None:
        signature = gr.io_signature(1, 1, gr.sizeof_gr_complex)
        gr.hier_block2.__init__(self, "perturber", signature, signature)
        waveform = Waveform.named(modulation, sps, rolloff)
        budget = Budget(strength, spr_db, epsilon)
        self.defense = make_defense(method, waveform.sps, model, classes=classes, **options)
        self._core = _perturber(DefendedStream(self.defense, waveform, budget), length_tag)
        end_marker = pad_end(1, self._core)
        end_marker.set_min_output_buffer(0, _BUFFER)
        self.connect(self, end_marker, self._core, self)
        self.message_port_register_hier_in("command")
        self.msg_connect(self, "command", self._core, "command")

    @property
    def error(self) -> Exception | None:
        return self._core.error

    def check(self) -> None:
        """Raise the error that stopped this block, if one did."""
        self._core.check()

    def modulation(self) -> str:
        return self._core.settings[0].modulation.name

    def set_modulation(self, modulation: str) -> None:
        self._core.change(modulation=modulation)

    def set_strength(self, strength: float) -> None:
        self._core.change(strength=strength)

    def set_spr_db(self, spr_db: float) -> None:
        self._core.change(spr_db=spr_db)

    def set_epsilon(self, epsilon: float) -> None:
        self._core.change(epsilon=epsilon)

"""Checks received frames, and writes the file or counts the errors of the test sequence."""

import threading
from pathlib import Path

import numpy as np
from gnuradio import gr

from ..link.packets import CRC_BYTES, HEADER_BYTES, PacketFinder, known_blocks
from ..link.transfer import Transfer
from ..phy.codes import find_code
from .failure import Fallible, stops_on_error

_COUNTED = slice(8 * HEADER_BYTES, -8 * CRC_BYTES)  # the part of a block that is always data


class frame_sink(Fallible, gr.sync_block):
    """Takes the bits of a `receiver`. With a `path` it writes the file that was sent.

    `bits`, `errors` and `ber` hold for the test sequence, over every frame found, good or not.
    """

    def __init__(self, code_rate: str = "2/3", path: str | Path | None = None) -> None:
        gr.sync_block.__init__(self, "frame_sink", [np.uint8], None)
        self._block_bits = find_code(code_rate).block_payload
        known = np.unpackbits(known_blocks(self._block_bits // 8), 1)[:, _COUNTED]
        self._known_signs = 2 * known.T.astype(np.float32) - 1
        self._held = np.empty(0, np.uint8)
        self._finder, self._lock = PacketFinder(), threading.Lock()
        self.transfer = Transfer(Path(path).expanduser() if path else None)
        self.reset()

    def reset(self) -> None:
        """Count errors afresh."""
        with self._lock:
            self._bits = self._errors = 0

    def frames(self) -> int:
        """Different frames with a good CRC."""
        return self.transfer.frames

    def frames_lost(self) -> int:
        return sum(map(len, self.transfer.lost()))

    def bits(self) -> int:
        return self._bits

    def errors(self) -> int:
        return self._errors

    def ber(self) -> float:
        """0.5 until there are bits."""
        with self._lock:
            return self._errors / self._bits if self._bits else 0.5

    def stop(self) -> bool:
        try:
            self.transfer.close()
        except OSError as error:
            self.fail(error)
        return True

    @stops_on_error
    def work(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        held = np.concatenate([self._held, inputs[0]])
        whole, self._held = np.split(held, [len(held) - len(held) % self._block_bits])
        blocks = whole.reshape(-1, self._block_bits)
        # A damaged block has no sequence number to trust, so the nearest known block stands in.
        signs = 2 * blocks[:, _COUNTED].astype(np.float32) - 1
        agreement = (signs @ self._known_signs).max(1)
        with self._lock:
            self._bits += signs.size
            self._errors += (signs.size - int(agreement.sum(dtype=np.float64))) // 2
        for block in np.packbits(blocks, 1):
            if packet := self._finder.add(block.tobytes()):
                self.transfer.add(packet)
        return len(inputs[0])

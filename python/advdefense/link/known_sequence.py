"""Counts the frames and the bit errors of the test sequence."""

import numpy as np

from .packets import CRC_BYTES, HEADER_BYTES, Packet, known_blocks

_COUNTED = slice(HEADER_BYTES, -CRC_BYTES)  # the part of a code block that is always data


class SequenceCount:
    """Frames come in order, so a number that goes back means that the sender started again."""

    def __init__(self) -> None:
        self.frames = 0
        self._gaps: list[range] = []
        self._next = 0  # sequence number
        self._length = 0  # frames in this run, or 0 if it has no end

    @property
    def is_complete(self) -> bool:
        """Whether the last frame of a finite run has come."""
        return 0 < self._length <= self._next

    @property
    def is_endless(self) -> bool:
        return self.frames > 0 and not self._length

    def add(self, packet: Packet) -> None:
        length = packet.offset  # which is what that field holds in the test sequence
        if self.frames and (packet.sequence + 1, length) == (self._next, self._length):
            return
        if not self.frames or packet.sequence < self._next or length != self._length:
            self._gaps, self._length = self.lost(), length
            self._next = 0 if length else packet.sequence  # an endless run starts where we came in
        if packet.sequence > self._next:
            self._gaps.append(range(self._next, packet.sequence))
        self._next = packet.sequence + 1
        self.frames += 1

    def lost(self, is_over: bool = True) -> list[range]:
        """Runs of missing sequence numbers."""
        tail = range(self._next, self._length)
        return [*self._gaps, tail] if tail and is_over else list(self._gaps)


class ErrorCounter:
    """Compares code blocks of `block_bytes` bytes with those of the test sequence."""

    def __init__(self, block_bytes: int) -> None:
        known = known_blocks(block_bytes)[:, _COUNTED]
        self._known = known[np.argsort(_keys(known))]
        self._keys, self._signs = _keys(self._known), _signs(self._known).T

    def count(self, blocks: np.ndarray) -> tuple[int, int]:
        """The errors and the bits in `blocks`, which are bytes shaped `(count, block_bytes)`."""
        data = blocks[:, _COUNTED]
        guesses = self._known.take(np.searchsorted(self._keys, _keys(data)), 0, mode="clip")
        # A damaged block has no sequence number to trust, so the nearest known block stands in.
        signs = _signs(data[(data != guesses).any(1)])
        agreement = (signs @ self._signs).max(1).sum(dtype=np.float64)
        return (signs.size - int(agreement)) // 2, 8 * data.size


def _keys(blocks: np.ndarray) -> np.ndarray:
    """The first 8 bytes of each block, as one number."""
    return np.ascontiguousarray(blocks[:, :8]).view(np.uint64)[:, 0]


def _signs(blocks: np.ndarray) -> np.ndarray:
    return 2 * np.unpackbits(blocks, 1).astype(np.float32) - 1

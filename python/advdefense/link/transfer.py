"""Puts a file together from packets, and tells which are missing."""

import bisect
from pathlib import Path
from typing import BinaryIO

from .packets import TEST_SIZE, Packet, file_crc


class Transfer:
    """Follows the first transfer that it sees. Bytes that never arrive stay zero in `path`."""

    def __init__(self, path: Path | None) -> None:
        if path and path.exists() and not path.is_file():
            raise ValueError(f"frames may arrive in any order, so {path} must be a regular file")
        self._path = path
        self._file: BinaryIO | None = None
        self._first: Packet | None = None
        self._runs: list[list[int]] = []  # [first, last + 1] sequence numbers received, sorted
        self._expected = 0  # frames in the whole transfer, as far as is known
        self._reach = 0  # bytes up to the end of the furthest frame
        self.frames = self.foreign_frames = self.bytes = 0

    @property
    def is_test(self) -> bool:
        return self._first is not None and self._first.file_size == TEST_SIZE

    @property
    def is_complete(self) -> bool:
        if self._first is None:
            return False
        if self.is_test:
            return self.frames == self._first.offset
        return self.bytes == self._first.file_size

    def add(self, packet: Packet) -> None:
        first = self._first = self._first or packet
        if (packet.file_size, packet.file_crc) != (first.file_size, first.file_crc):
            self.foreign_frames += 1
            return
        if not self._mark(packet.sequence):
            return
        self.frames += 1
        if self.is_test:  # its offset field holds the number of frames, or 0 for no end
            self._expected = max(self._expected, packet.offset, packet.sequence + 1)
            return
        end = packet.offset + len(packet.data)
        self.bytes += len(packet.data)
        if end >= self._reach:
            frames_after = -(-(packet.file_size - end) // max(1, len(packet.data)))
            self._reach, self._expected = end, packet.sequence + 1 + frames_after
        if self._path:
            if self._file is None:
                self._file = self._path.open("wb" if self.frames == 1 else "r+b")
                self._file.truncate(packet.file_size)
            self._file.seek(packet.offset)
            self._file.write(packet.data)

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None

    def matches_checksum(self) -> bool:
        """Whether the closed file is the one that was sent."""
        return bool(self._path and self._first and file_crc(self._path) == self._first.file_crc)

    def lost(self) -> list[range]:
        """Runs of missing sequence numbers. An endless test starts wherever we came in."""
        edges = [0, *(edge for run in list(self._runs) for edge in run), self._expected]
        if self.is_test and self._first and not self._first.offset:
            edges[0] = edges[1]
        return [gap for gap in map(range, edges[::2], edges[1::2]) if gap]

    def _mark(self, sequence: int) -> bool:
        """Note a sequence number; False if it was noted before."""
        index = bisect.bisect_right(self._runs, sequence, key=lambda run: run[0])
        if index and sequence < self._runs[index - 1][1]:
            return False
        if index and sequence == self._runs[index - 1][1]:
            self._runs[index - 1][1] += 1
        else:
            self._runs.insert(index, [sequence, sequence + 1])
        return True

"""Blocks that read and write recordings, and fail with the cause."""

from collections.abc import Iterator

import numpy as np
from gnuradio import gr

from ..recordings.writing import Writer
from .failure import WORK_DONE, Fallible, stops_on_error

_BUFFER = 1 << 16  # items


class ChunkSource(Fallible, gr.sync_block):
    """Streams the arrays of an iterator. One that waits on a pipe yields empty ones meanwhile."""

    def __init__(self, name: str, chunks: Iterator[np.ndarray], dtype: type = np.complex64) -> None:
        gr.sync_block.__init__(self, name, None, [dtype])
        self.set_min_output_buffer(0, _BUFFER)
        self._chunks = chunks
        self._rest: np.ndarray = np.empty(0, dtype)

    def chunk_starts(self) -> None:
        """For a subclass to tag the next item written."""

    @stops_on_error
    def work(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        if not len(self._rest):
            if (chunk := next(self._chunks, None)) is None:
                return WORK_DONE
            if not len(chunk):
                return 0  # so that the scheduler can stop us
            self._rest = chunk
            self.chunk_starts()
        count = min(len(self._rest), len(outputs[0]))
        outputs[0][:count], self._rest = self._rest[:count], self._rest[count:]
        return count


class RecordingSink(Fallible, gr.sync_block):
    def __init__(self, writer: Writer) -> None:
        gr.sync_block.__init__(self, "recording_sink", [np.complex64], None)
        self._writer = writer
        self.samples = 0

    @stops_on_error
    def work(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        self._writer.write(inputs[0])
        self.samples += len(inputs[0])
        return len(inputs[0])

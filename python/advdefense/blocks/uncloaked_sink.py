"""Writes an uncloak's output to a recording, and marks the zeros that stand for lost frames."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pmt

from ..recordings.metadata import Annotation
from ..recordings.writing import Writer
from .failure import stops_on_error
from .recording_io import RecordingSink
from .uncloak import LOST_TAG, uncloak


class UncloakedSink(RecordingSink):
    def __init__(self, writer: Writer, source: uncloak) -> None:
        super().__init__(writer)
        self._source = source
        self.zeros = 0

    @stops_on_error
    def work(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        if not self.samples:
            self._writer.is_real = self._source.counts().is_real
        for tag in self.get_tags_in_window(0, 0, len(inputs[0]), pmt.intern(LOST_TAG)):
            self._mark(tag.offset, pmt.to_long(tag.value))
        return super().work(inputs, outputs)

    def write_frames(self, frames: Iterable[np.ndarray | None], length: int) -> None:
        """For version 1's reader, which gives None for a lost frame."""
        for samples in frames:
            if samples is None:
                self._mark(self.samples, length)
            self._writer.write(np.zeros(length, np.complex64) if samples is None else samples)
            self.samples += length

    def _mark(self, start: int, count: int) -> None:
        notes = self._writer.annotations
        if notes and notes[-1].start + (earlier := notes[-1].count or 0) == start:
            notes[-1] = replace(notes[-1], count=earlier + count)
        else:
            notes.append(Annotation(start, count, LOST_TAG))
        self.zeros += count

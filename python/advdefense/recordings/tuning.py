"""Follows one radio frequency through a recording's captures, and keeps its metadata in step."""

import bisect
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .metadata import Annotation, Capture
from .recording import Recording
from .truth import resampled


def shifted(samples: np.ndarray, first: int, cycles_a_sample: float) -> np.ndarray:
    """`samples`, the first of which has the number `first`, moved down in frequency."""
    turns = cycles_a_sample * np.arange(first, first + len(samples))
    return (samples * np.exp(-2j * np.pi * turns)).astype(np.complex64)


def centred_on(recording: Recording, frequency: float, width: float) -> Recording:
    """As if the radio had stayed on `frequency`, in Hz.

    A capture that does not hold the `width` Hz around it becomes silence, since shifting that one
    would bring some other signal to the centre. The recording must have a sample rate.
    """
    rate = recording.require_iq(", so it cannot be followed across retunes").sample_rate or math.nan
    starts = [capture.start for capture in recording.captures]
    offsets = [
        math.inf if capture.frequency is None else frequency - capture.frequency
        for capture in recording.captures
    ]
    heard = [abs(offset) <= (rate - width) / 2 for offset in offsets]
    if not any(heard):
        raise ValueError(f"no capture of {recording.path} holds a signal at {frequency:.0f} Hz")

    def read() -> Iterator[np.ndarray]:
        position = 0
        for rest in recording.chunks():
            while len(rest):
                number = bisect.bisect_right(starts, position)
                count = starts[number] - position if number < len(starts) else len(rest)
                part, rest = rest[:count], rest[count:]
                if heard[number - 1]:
                    part = shifted(part, position, offsets[number - 1] / rate)
                else:
                    part = np.zeros_like(part)
                position += len(part)
                yield part.view(np.float32).reshape(-1, 2)

    captures = tuple(replace(capture, frequency=frequency) for capture in recording.captures)
    return replace(recording, read=read, captures=captures)


def tuned_metadata(
    recording: Recording, offset: float, rate: float, length: int
) -> tuple[list[Capture], list[Annotation]]:
    """The metadata of `length` samples that are `recording`, moved down by `offset` Hz and
    resampled to `rate`. Annotations of signals outside the new band are left out.
    """
    ratio = rate / (recording.sample_rate or math.nan)

    def moved(sample: int) -> int:
        return min(max(round(sample * ratio), 0), length)

    captures = [
        Capture(
            moved(capture.start),
            None if capture.frequency is None else capture.frequency + offset,
            {key: value for key, value in capture.fields.items() if key != "core:global_index"},
        )
        for capture in recording.captures
    ]
    annotations = []
    for note in recording.annotations:
        start, edges = moved(note.start), note.edges
        if edges and (band := recording.baseband_edges(note)):
            lower, upper = band[0] - offset, band[1] - offset
            if abs(lower + upper) / 2 > rate / 2:
                continue
            edges = (lower, upper) if band == edges else edges
        count = moved(note.start + note.count) - start
        annotations.append(replace(resampled(note), start=start, count=count, edges=edges))
    return captures, annotations

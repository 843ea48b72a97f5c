"""Where samples come from and go to: a recording or a radio, behind one interface."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gnuradio import gr

from ..blocks.recording_io import ChunkSource, RecordingSink
from ..files import check_distinct
from ..recordings.reading import open_recording
from ..recordings.recording import Recording
from ..recordings.writing import output_files, write_recording
from .radios import RadioSettings, is_radio, open_radio

_DRAIN_SECONDS = 0.5  # a radio still holds samples when the flowgraph has finished


@dataclass(frozen=True)
class Endpoint:
    block: Any
    rate: float | None  # samples a second
    frequency: float | None  # Hz
    recording: Recording | None = None
    is_live: bool = False
    faults: Callable[[], int] = lambda: 0  # underruns of a sink, overflows of a source

    def protect_from(self, *outputs: Path | None) -> None:
        """Refuse outputs that would overwrite this source."""
        if self.recording:
            files = [file for output in outputs if output for file in output_files(output)]
            check_distinct([self.recording.path, *self.recording.files], files)


@contextmanager
def open_source(
    flowgraph: gr.top_block, name: str, settings: RadioSettings, format: str | None = None
) -> Iterator[Endpoint]:
    if is_radio(name):
        with open_radio(flowgraph, name, settings, transmit=False) as radio:
            yield Endpoint(radio.block, radio.rate, settings.frequency, None, True, radio.faults)
        return
    recording = open_recording(name, format)
    if settings.rate and recording.sample_rate and settings.rate != recording.sample_rate:
        raise ValueError(
            f"{name} states a rate of {recording.sample_rate:g}, not {settings.rate:g}"
        )
    block = ChunkSource("recording_source", recording.chunks())
    yield Endpoint(block, recording.sample_rate or settings.rate, recording.frequency, recording)


@contextmanager
def open_sink(flowgraph: gr.top_block, name: str, settings: RadioSettings) -> Iterator[Endpoint]:
    if is_radio(name):
        with open_radio(flowgraph, name, settings, transmit=True) as radio:
            yield Endpoint(radio.block, radio.rate, settings.frequency, None, True, radio.faults)
            time.sleep(_DRAIN_SECONDS)
        return
    with write_recording(Path(name).expanduser(), settings.rate, settings.frequency) as writer:
        yield Endpoint(RecordingSink(writer), settings.rate, settings.frequency)

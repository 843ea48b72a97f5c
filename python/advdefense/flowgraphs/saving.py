"""Saves what a source gives, with the places where a radio dropped samples."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timezone
from pathlib import Path

from gnuradio import gr

from ..blocks.recording_io import RecordingSink
from ..recordings.metadata import AFTER_OVERFLOW, RADIO, Capture
from ..recordings.writing import write_recording
from .endpoints import Endpoint


@contextmanager
def saved_copy(flowgraph: gr.top_block, source: Endpoint, path: Path) -> Iterator[RecordingSink]:
    """Connect a block that saves `source` in `path`, and yield it. Run the flowgraph inside."""
    began = datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    with write_recording(path, source.rate) as writer:
        sink = RecordingSink(writer)
        flowgraph.connect(source.block, sink)
        yield sink
        if source.recording:
            writer.carry(source.recording)
            # An interrupted copy is shorter than its source.
            writer.captures = [x for x in writer.captures if x.start < sink.samples]
            writer.annotations = [
                x for x in writer.annotations if x.start + x.count <= sink.samples
            ]
        elif source.radio:
            gaps = [place for place in source.radio.overflow_places() if place < sink.samples]
            writer.captures = [
                Capture(0, source.frequency, {"core:datetime": began}),
                *(Capture(place, source.frequency, AFTER_OVERFLOW) for place in gaps),
            ]
            writer.fields[RADIO] = {**(source.readings() or {}), "overflows": source.faults()}

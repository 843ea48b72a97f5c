"""Saves the samples that a search hears, with a box for each signal that it finds."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from gnuradio import gr

from ..blocks.recording_io import ChunkSource, RecordingSink
from ..blocks.tuner import Tuner
from ..listening.results import Signal
from ..listening.search import Search
from ..recordings.metadata import MODEL_LABELLED, Annotation, Capture
from ..recordings.recording import Recording
from ..recordings.tuning import centred_on, tuned_metadata
from ..recordings.writing import write_recording
from .endpoints import Endpoint


@contextmanager
def annotated_copy(
    flowgraph: gr.top_block, source: Endpoint, search: Search, path: Path
) -> Iterator[list[Any]]:
    """Connect the blocks that save `source` in `path`, and yield them. Run the flowgraph inside.

    If the search was given both a centre and a symbol rate, the copy is tuned to that signal, at
    the model's samples per symbol. Otherwise it is the input as it came.
    """
    hints, sps = search.hints, search.model.card.sps
    recording = source.recording or Recording(
        path, lambda: iter(()), sample_rate=source.rate, captures=(Capture(0, source.frequency),)
    )
    stages: list[Any] = []
    rate, offset = source.rate, 0.0
    centre, symbols = hints.centre(source.frequency), hints.rate
    feed = source.block
    if rate and symbols and centre is not None:
        offset, wanted = centre * rate, hints.center_freq or 0.0
        if abs(wanted) > rate / 2 and len({each.frequency for each in recording.captures}) > 1:
            recording, offset = centred_on(recording, wanted, symbols * rate), 0.0
            feed = ChunkSource("recording_source", recording.chunks())
        stages.append(Tuner(rate, offset, symbols * rate, sps, hints.is_real))
        rate *= symbols * sps
    # Boxes from an earlier run are left out.
    notes = [n for n in recording.annotations if not MODEL_LABELLED.items() <= n.fields.items()]
    tell_others = search.on_ended

    def on_ended(signal: Signal) -> None:
        notes.append(_annotation(signal, bool(rate)))
        tell_others(signal)

    search.on_ended = on_ended

    with write_recording(path, rate) as writer:
        sink = RecordingSink(writer)
        flowgraph.connect(feed, *stages, sink)
        yield [feed, *stages, sink]
        recording = replace(recording, annotations=tuple(sorted(notes, key=lambda n: n.start)))
        writer.carry(recording)
        if stages and rate:
            writer.captures, writer.annotations = tuned_metadata(
                recording, offset, rate, sink.samples
            )
            writer.fields.pop("core:offset", None)  # it counts samples at the old rate


def _annotation(signal: Signal, has_rate: bool) -> Annotation:
    """SigMF's edges are in Hz, so without a sample rate the box spans the whole band."""
    centre = signal.centre if signal.frequency is None else signal.frequency
    edges = centre - signal.bandwidth / 2, centre + signal.bandwidth / 2
    comment = f"synchronising listener: {signal.listener}; SNR {signal.snr_db:.1f} dB"
    if signal.symbol_rate and has_rate:
        comment += f"; {signal.symbol_rate:.6g} Bd"
    fields = MODEL_LABELLED | {"core:comment": comment}
    return Annotation(
        signal.start, signal.samples, signal.label, edges if has_rate else None, fields
    )

"""Play the intruder: name the modulation of a recording, or of what a radio hears."""

import argparse
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from . import options
from .report import Report
from .status import StatusLine, counted

if TYPE_CHECKING:
    from ..flowgraphs.endpoints import Endpoint
    from ..recordings.metadata import Annotation
    from ..recordings.recording import Recording
    from ..recordings.writing import Writer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input", metavar="IN", type=options.endpoint, help="a recording, usrp:ARGS or soapy:ARGS"
    )
    options.add_model(parser, "a classifier's file, or a shipped one's name (default: field)")
    parser.add_argument(
        "--sps", type=options.count, help="samples per symbol (default: the model's)"
    )
    options.add_format(parser)
    parser.add_argument(
        "--center-freq",
        "--centre-freq",
        "--center-frequency",
        type=options.quantity,
        help="of the signal, in Hz: its offset within the input, or its radio frequency",
    )
    parser.add_argument("--symbol-rate", type=options.positive, help="resample to suit the model")
    parser.add_argument("--duration", type=options.positive, help="seconds to listen to a radio")
    parser.add_argument(
        "-o",
        "--output",
        type=options.path,
        help="save what was classified; SigMF gets the verdicts too",
    )
    options.add_radio(parser)


def run(arguments: argparse.Namespace) -> Report:
    from gnuradio import gr

    from ..blocks.intruder_sink import intruder_sink
    from ..blocks.recording_io import RecordingSink
    from ..files import check_distinct
    from ..flowgraphs.endpoints import open_source
    from ..flowgraphs.radios import is_radio
    from ..flowgraphs.running import run_checked
    from ..recordings.verdicts import VerdictRuns
    from ..recordings.writing import output_files, write_recording

    live = is_radio(arguments.input)
    sink = intruder_sink(arguments.model, classes=arguments.classes, sps=arguments.sps, live=live)
    flowgraph, status = gr.top_block(), StatusLine()
    with ExitStack() as stack:
        settings = options.radio_settings(arguments)
        source = stack.enter_context(
            open_source(flowgraph, arguments.input, settings, arguments.format)
        )
        source, tuning, offset, rate = _tuning(arguments, source, sink.classifier.card.sps)
        frequency = source.frequency and source.frequency + offset
        sink.flat_band = min(block.flat_band for block in (sink, *tuning))
        stages = [source.block, *tuning]
        flowgraph.connect(*stages, sink)
        verdicts: list[Annotation] = []
        if arguments.output:
            source.protect_from(arguments.output)
            check_distinct([arguments.model], output_files(arguments.output))
            writer = stack.enter_context(write_recording(arguments.output, rate, frequency))
            runs = VerdictRuns(sink.labels, sink.window, verdicts)
            sink.observer = runs.add
            stages.append(RecordingSink(writer))
            flowgraph.connect(*stages[-2:])
        deadline = time.monotonic() + (arguments.duration or float("inf"))

        def on_tick() -> bool:
            overflows = counted(source.faults(), "overflows")
            status.show(f"{sink.label()}, {sink.windows()} windows, {overflows}")
            return live and time.monotonic() > deadline

        with suppress(*[KeyboardInterrupt] * live), status:
            run_checked(flowgraph, *stages, sink, on_tick=on_tick)
        if not sink.windows():
            raise ValueError(
                f"{arguments.input} is shorter than one window of {sink.window} samples"
            )
        if arguments.output:
            runs.close()
            if source.recording:
                tuned = (offset, rate, stages[-1].samples) if tuning and rate else None
                _carry_metadata(source.recording, writer, tuned)
            writer.annotations += verdicts

    counts = sink.counts()
    lines = [f"{sink.label()}, by the model {sink.classifier.name} over {sink.windows()} windows"]
    for label in sorted(filter(counts.get, counts), key=counts.__getitem__, reverse=True):
        lines.append(f"  {label:<10}{counts[label]:>9}{counts[label] / sink.windows():>8.1%}")
    if live:
        lines.append(f"{sink.skipped()} windows skipped, {counted(source.faults(), 'overflows')}")
    data = {"label": sink.label(), "windows": sink.windows(), "counts": counts}
    return Report(
        "\n".join(lines), data | {"skipped": sink.skipped(), "overflows": source.faults()}
    )


def _tuning(
    arguments: argparse.Namespace, source: "Endpoint", sps: int
) -> tuple["Endpoint", list[Any], float, float | None]:
    """The source to read, the blocks that bring its signal to the model's sampling, the Hz by
    which they shift it down, and their output's rate.
    """
    from ..blocks.recording_io import ChunkSource
    from ..blocks.tuner import Tuner
    from ..recordings.tuning import centred_on

    recording, centre = source.recording, arguments.center_freq
    if centre is None and recording and arguments.freq:
        centre = arguments.freq  # a recording cannot be tuned any other way
    if recording and (centre is None or not arguments.symbol_rate):
        recording.require_iq("; give its signal's --center-freq and --symbol-rate")
    if centre is None and not arguments.symbol_rate:
        return source, [], 0.0, source.rate
    if not (rate := source.rate):
        raise ValueError(f"{arguments.input} does not state its sample rate; give --rate")
    offset, symbol_rate = centre or 0.0, arguments.symbol_rate or rate / sps
    if abs(offset) > rate / 2:  # so it is a radio frequency
        if recording and len({capture.frequency for capture in recording.captures}) > 1:
            recording = centred_on(recording, offset, symbol_rate)
            block = ChunkSource("recording_source", recording.chunks())
            source = replace(source, block=block, frequency=offset, recording=recording)
        offset -= source.frequency or 0.0
    tuner = Tuner(rate, offset, symbol_rate, sps, bool(recording and recording.is_real))
    return source, [tuner], offset, sps * symbol_rate


def _carry_metadata(
    recording: "Recording", writer: "Writer", tuned: tuple[float, float, int] | None
) -> None:
    """`tuned` is the output's shift, rate and length. Verdicts of an earlier run are left out."""
    from ..recordings.metadata import MODEL_LABELLED
    from ..recordings.tuning import tuned_metadata

    notes = tuple(note for note in recording.annotations if note.fields != MODEL_LABELLED)
    recording = replace(recording, annotations=notes)
    writer.carry(recording)
    if tuned:
        writer.captures, writer.annotations = tuned_metadata(recording, *tuned)
        writer.fields.pop("core:offset", None)  # it counts samples at the old rate

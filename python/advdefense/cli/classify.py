"""Play the intruder: name the modulation of a recording, or of what a radio hears."""

import argparse
import time
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any

from . import options
from .report import Report
from .status import StatusLine

if TYPE_CHECKING:
    from ..flowgraphs.endpoints import Endpoint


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
    from ..recordings.writing import write_recording

    live = is_radio(arguments.input)
    sink = intruder_sink(arguments.model, classes=arguments.classes, sps=arguments.sps, live=live)
    flowgraph, status = gr.top_block(), StatusLine()
    with ExitStack() as stack:
        settings = options.radio_settings(arguments)
        source = stack.enter_context(
            open_source(flowgraph, arguments.input, settings, arguments.format)
        )
        tuning, rate, frequency = _tuning(arguments, source, sink.classifier.card.sps)
        sink.flat_band = min(block.flat_band for block in (sink, *tuning))
        stages = [source.block, *tuning]
        flowgraph.connect(*stages, sink)
        if arguments.output:
            source.protect_from(arguments.output)
            check_distinct([arguments.model], [arguments.output])
            writer = stack.enter_context(write_recording(arguments.output, rate, frequency))
            runs = VerdictRuns(sink.labels, sink.window, writer.annotations)
            stack.callback(runs.close)
            sink.observer = runs.add
            stages.append(RecordingSink(writer))
            flowgraph.connect(*stages[-2:])
        deadline = time.monotonic() + (arguments.duration or float("inf"))

        def on_tick() -> bool:
            status.show(f"{sink.label()}, {sink.windows()} windows, {source.faults()} overflows")
            return live and time.monotonic() > deadline

        with suppress(*[KeyboardInterrupt] * live), status:
            run_checked(flowgraph, *stages, sink, on_tick=on_tick)
        if not sink.windows():
            raise ValueError(
                f"{arguments.input} is shorter than one window of {sink.window} samples"
            )

    counts = sink.counts()
    lines = [f"{sink.label()}, by the model {sink.classifier.name} over {sink.windows()} windows"]
    for label in sorted(filter(counts.get, counts), key=counts.__getitem__, reverse=True):
        lines.append(f"  {label:<10}{counts[label]:>9}{counts[label] / sink.windows():>8.1%}")
    if live:
        lines.append(f"{sink.skipped()} windows skipped, {source.faults()} overflows")
    data = {"label": sink.label(), "windows": sink.windows(), "counts": counts}
    return Report(
        "\n".join(lines), data | {"skipped": sink.skipped(), "overflows": source.faults()}
    )


def _tuning(
    arguments: argparse.Namespace, source: "Endpoint", sps: int
) -> tuple[list[Any], float | None, float | None]:
    """The blocks that bring the signal to the model's sampling, and their rate and frequency."""
    from ..blocks.tuner import Tuner

    centre, is_real = arguments.center_freq, bool(source.recording and source.recording.is_real)
    if centre is None and source.recording and arguments.freq:
        centre = arguments.freq  # a recording cannot be tuned any other way
    if source.recording and (centre is None or not arguments.symbol_rate):
        source.recording.require_iq("; give its signal's --center-freq and --symbol-rate")
    if centre is None and not arguments.symbol_rate:
        return [], source.rate, source.frequency
    if not source.rate:
        raise ValueError(f"{arguments.input} does not state its sample rate; give --rate")
    offset = centre or 0.0
    if source.frequency and abs(offset) > source.rate / 2:
        offset -= source.frequency
    symbol_rate = arguments.symbol_rate or source.rate / sps
    tuner = Tuner(source.rate, offset, symbol_rate, sps, is_real)
    return [tuner], sps * symbol_rate, source.frequency and source.frequency + offset

"""Receive a file, or count the errors of the test sequence, from a recording or a radio."""

import argparse
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import options
from .report import Report
from .status import StatusLine

if TYPE_CHECKING:
    from ..blocks.frame_sink import frame_sink


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_payload(parser, file="the file to write", test="count the test sequence's errors")
    parser.add_argument("--source", required=True, help="a recording, usrp:ARGS or soapy:ARGS")
    parser.add_argument(
        "--timeout",
        type=options.positive,
        help="stop a radio after this many seconds with no frame (default 5, from the first frame)",
    )
    options.add_waveform(parser, required=False)
    options.add_key_file(parser)
    options.add_code_rate(parser)
    options.add_format(parser)
    options.add_radio(parser)


def run(arguments: argparse.Namespace) -> Report:
    from gnuradio import gr

    from ..blocks.frame_sink import frame_sink
    from ..files import atomic_output, check_distinct
    from ..flowgraphs.endpoints import open_source
    from ..flowgraphs.link import Link
    from ..flowgraphs.running import run_checked

    if not arguments.modulation and not arguments.key_file:
        raise ValueError("give --modulation, or --key-file for a keyed link")
    check_distinct([arguments.key_file], filter(None, [arguments.payload]))
    shape = (arguments.sps, arguments.rolloff, arguments.code_rate)
    link = Link(arguments.modulation, *shape, arguments.key_file)
    flowgraph, receiver = gr.top_block(), link.receiver()
    with ExitStack() as stack:
        settings = options.radio_settings(arguments)
        source = stack.enter_context(
            open_source(flowgraph, arguments.source, settings, arguments.format)
        )
        if source.recording:
            source.recording.require_iq()
        source.protect_from(arguments.payload)
        partial = arguments.payload and stack.enter_context(atomic_output(arguments.payload))
        sink = frame_sink(link.code_rate, partial)
        flowgraph.connect(source.block, receiver, sink)
        status = stack.enter_context(StatusLine())
        found, heard = 0, time.monotonic()

        def on_tick() -> bool:
            nonlocal found, heard
            status.show(_figures(sink, source.faults()))
            if receiver.frames() > found:
                found, heard = receiver.frames(), time.monotonic()
            patience = arguments.timeout or (5.0 if found else float("inf"))
            return source.is_live and (
                sink.transfer.is_complete or time.monotonic() > heard + patience
            )

        fault = ""
        try:
            with suppress(KeyboardInterrupt):
                run_checked(flowgraph, source.block, receiver, sink, on_tick=on_tick)
        except ValueError as error:  # a damaged recording: what came before the damage is kept
            if not sink.frames():
                raise
            fault = f"{error}. "
        _check_kind(sink, receiver, arguments)
        failure = fault + _losses(sink, partial, arguments.payload)

    data: dict[str, Any] = {
        "frames": sink.frames(),
        "frames_lost": sink.frames_lost(),
        "lost": [[gap[0], gap[-1]] for gap in sink.transfer.lost()],
        "bytes": sink.transfer.bytes,
        "overflows": source.faults(),
    }
    if arguments.test:
        data |= {"bits": sink.bits(), "errors": sink.errors(), "ber": sink.ber()}
    return Report(_figures(sink, source.faults()), data, failure)


def _figures(sink: "frame_sink", overflows: int) -> str:
    text = f"{sink.frames()} frames, {sink.frames_lost()} lost, {overflows} overflows"
    if sink.transfer.is_test or (sink.bits() and sink.ber() < 0.3):
        return f"{text}, BER {sink.ber():.2e} ({sink.errors()} errors in {sink.bits()} bits)"
    return f"{text}, {sink.transfer.bytes} bytes"


def _check_kind(sink: "frame_sink", receiver: Any, arguments: argparse.Namespace) -> None:
    """Raise unless what arrived is what was asked for."""
    if not receiver.frames():
        raise ValueError("no frames were found; check the modulation, the mode and --sps")
    if arguments.key_file and receiver.rejected() >= receiver.frames():
        raise ValueError(
            f"wrong key: none of {receiver.frames()} keyed frames opens with {arguments.key_file}"
        )
    if not sink.frames() and not (arguments.test and sink.ber() < 0.3):
        raise ValueError(
            f"all {receiver.frames()} frames that were found were lost: none passed its CRC; "
            "check --code-rate, --rolloff and the SNR"
        )
    if sink.frames() and sink.transfer.is_test != arguments.test:
        sent = (
            "the test sequence, so give --test"
            if sink.transfer.is_test
            else "a file, so give PAYLOAD"
        )
        raise ValueError(f"the sender sends {sent}")


def _losses(sink: "frame_sink", partial: Path | None, payload: Path | None) -> str:
    transfer = sink.transfer
    if not partial:
        return ""
    if not transfer.is_complete:
        names = ", ".join(
            f"{gap[0]}-{gap[-1]}" if len(gap) > 1 else str(gap[0]) for gap in transfer.lost()
        )
        return f"lost frames {names} (counted from 0); {payload} has zeros in their place"
    if not transfer.matches_checksum():
        return f"{payload} does not have the checksum of the file that was sent"
    if transfer.foreign_frames:
        return f"{payload} is whole; {transfer.foreign_frames} frames of another were left out"
    return ""

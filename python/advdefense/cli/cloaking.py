"""What the commands `cloak` and `uncloak` share."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from . import options

if TYPE_CHECKING:
    from ..recordings.recording import Recording


def add_arguments(parser: argparse.ArgumentParser, what: str) -> None:
    options.add_input_and_output(parser, what)
    parser.add_argument(
        "--key-file", type=options.path, metavar="K", required=True, help="from keygen"
    )
    parser.add_argument(
        "--bandwidth",
        type=options.positive,
        metavar="B",
        required=True,
        help="the clean signal's whole width: under 1 a fraction of the sample rate, else Hz",
    )


def open_input(arguments: argparse.Namespace) -> tuple["Recording", float]:
    """The recording, and the bandwidth as a fraction of its sample rate."""
    recording = options.open_input(arguments, arguments.key_file)
    if arguments.bandwidth < 1:
        return recording, arguments.bandwidth
    if not recording.sample_rate:
        raise ValueError(
            f"--bandwidth {arguments.bandwidth:g} is in Hz, but {recording.path} does not give its "
            "sample rate; give --rate, or the bandwidth as a fraction under 1"
        )
    return recording, arguments.bandwidth / recording.sample_rate


@contextmanager
def converted(arguments: argparse.Namespace, recording: "Recording", *stages: Any) -> Iterator[int]:
    """Run the recording through `stages`, and give the count of samples that came out.

    The output appears only if the body raises nothing. Of the metadata it keeps the sample rate and
    the frequency alone, since annotations and descriptions would name what the cloak hides.
    """
    from ..blocks.recording_io import ChunkSource, RecordingSink
    from ..flowgraphs.offline import run_chain
    from ..recordings.writing import write_recording

    with write_recording(arguments.output, recording.sample_rate, recording.frequency) as writer:
        sink = RecordingSink(writer)
        run_chain(ChunkSource("recording_source", recording.chunks()), *stages, sink)
        yield sink.samples

"""Hide a recording of any waveform behind a key."""

import argparse

from . import cloaking, options
from .report import Report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    cloaking.add_arguments(parser, "the clean recording")
    options.add_backoff(parser)


def run(arguments: argparse.Namespace) -> Report:
    from ..blocks.cloak import cloak
    from ..blocks.dac_limiter import dac_limiter

    recording, bandwidth = cloaking.open_input(arguments)
    block = cloak(arguments.key_file, bandwidth)
    with cloaking.converted(arguments, recording, block, dac_limiter(arguments.backoff)) as samples:
        return Report(
            f"{arguments.output}: {samples} samples, in {block.frames()} cloaked frames",
            {"samples": samples, "frames": block.frames(), "bandwidth": bandwidth},
        )

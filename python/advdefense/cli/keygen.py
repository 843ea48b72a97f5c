"""Make a key for the cloak or keyed mode, in a new file that only you can read."""

import argparse

from . import options
from .reply import Report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=options.path)


def run(arguments: argparse.Namespace) -> Report:
    from ..defenses.keyed.keys import create_key_file

    create_key_file(arguments.file)
    return Report(
        f"{arguments.file}: a new key. Copy it to the other end over a channel that you trust.",
        {"file": str(arguments.file)},
    )

"""Parses the command line, runs one subcommand and prints its report."""

import argparse
import importlib
import json
import logging
import os
import signal
import sys

from .. import pipes

# Each names a module here with a docstring, `add_arguments(parser)` and `run(arguments)`.
SUBCOMMANDS = (
    "demo",
    "defend",
    "classify",
    "tx",
    "rx",
    "keygen",
    "train",
    "wrap-model",
    "score",
    "scorecard",
    "reproduce",
    "bench",
    "doctor",
)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="advdefense", description="Keep a radio link's modulation private."
    )
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in SUBCOMMANDS:
        module = importlib.import_module(f"{__package__}.{name.replace('-', '_')}")
        subparser = subparsers.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(subparser)
        subparser.add_argument("--json", action="store_true", help="print JSON and nothing else")
        subparser.set_defaults(run=module.run)
    return parser


def main() -> int:
    arguments = build_parser().parse_args()
    logging.getLogger("advdefense").disabled = True  # a block's error is printed below, once
    os.environ.setdefault("UHD_LOG_CONSOLE_LEVEL", "warning")
    # Both end a run as Ctrl-C does, so that radios close and scratch files go. A script's
    # background job would otherwise ignore SIGINT, and go on transmitting.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    # GNU Radio and the radio drivers log to standard output, which is ours alone.
    with os.fdopen(os.dup(1), "w") as stdout:
        os.dup2(2, 1)
        pipes.standard_output.descriptor = stdout.fileno()
        try:
            report = arguments.run(arguments)
        except (ValueError, OSError, RuntimeError, ImportError) as error:
            print("advdefense:", *str(error).split(), file=sys.stderr)
            return 1
        except KeyboardInterrupt:
            print("advdefense: interrupted", file=sys.stderr)
            return 130
        text = json.dumps(report.data, indent=1) if arguments.json else report.text
        print(text, file=sys.stderr if pipes.standard_output.carries_data else stdout)
    if report.failure:
        print("advdefense:", report.failure, file=sys.stderr)
    return int(bool(report.failure))

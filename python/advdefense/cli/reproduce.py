"""Rerun a table or figure of the papers, and write its CSV and plots."""

import argparse
from pathlib import Path

from ..evaluation.studies import STUDIES, find_study
from . import options
from .report import Report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", choices=STUDIES, metavar="STUDY", help=", ".join(STUDIES))
    parser.add_argument("--quick", action="store_true", help="a small run, in under a minute")
    parser.add_argument(
        "-o",
        "--output",
        "--out",
        type=Path,
        default=Path("results"),
        metavar="FOLDER",
        help="default results; a run resumes from what is there",
    )
    parser.add_argument("--seed", type=int, default=0, help="default 0")
    parser.add_argument("--scale", type=options.count, default=1, help="multiplies the test sizes")
    parser.add_argument(
        "--jobs", type=options.count, help="points at a time (default: one a core; 1 on a GPU)"
    )
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")


def run(arguments: argparse.Namespace) -> Report:
    import joblib

    from ..evaluation.studies.runner import Run, run_study

    # Starting workers takes longer than a quick run's points do.
    alone = arguments.quick or arguments.device == "cuda"
    settings = Run(
        arguments.output,
        arguments.seed,
        arguments.quick,
        arguments.device,
        arguments.jobs or (1 if alone else joblib.cpu_count()),
        arguments.scale,
    )
    summary = run_study(arguments.study, find_study(arguments.study), settings)
    return Report(summary.text, summary.data)

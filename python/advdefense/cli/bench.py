"""Measure each block's speed on one core, as a ratio to plain PGD in the same run."""

import argparse

from . import options
from .report import Report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seconds", type=options.positive, default=2.0, help="for each (default 2)"
    )


def run(arguments: argparse.Namespace) -> Report:
    from tabulate import tabulate

    from ..evaluation import speed
    from ..evaluation.viterbi_speed import viterbi_speed_ratio
    from ..flowgraphs.link import Link
    from ..flowgraphs.throughput import transmit_rate

    seconds = arguments.seconds
    with speed.one_core():
        rates = {
            "baseline": speed.baseline_rate(seconds),
            "perturber": speed.perturber_rate(seconds),
            "perturber_pdms": speed.perturber_rate(seconds, "pdms"),
            "intruder_sink": speed.intruder_rate(seconds),
        }
        rates["keyed_mask"], rates["keyed_unmask"] = speed.keyed_rates(seconds)
        rates |= {
            f"receiver_{name}": speed.receiver_rate(seconds, name) for name in ("BPSK", "QAM64")
        }
        viterbi = viterbi_speed_ratio()
    ratios = {name: rate / rates["baseline"] for name, rate in rates.items()}
    delay, sustained = speed.added_delay(), transmit_rate(Link("QAM64"), {}, seconds)

    rows = [[name, f"{rate / 1e6:.3f}", f"{ratios[name]:,.0f}"] for name, rate in rates.items()]
    lines = [
        "The baseline is 20-step PGD on the paper's CNN in plain PyTorch.\n",
        tabulate(
            rows,
            ["on one core", "MS/s", "times the baseline"],
            disable_numparse=True,
            colalign=("left", "right", "right"),
        ),
        f"\nThe generator adds a delay of at most {delay} samples.",
        f"The batched Viterbi decoder is {viterbi:.0f} times as fast as gr-trellis.",
        f"The whole defended transmitter sustains {sustained / 1e6:.1f} MS/s on this machine.",
    ]
    data = {"samples_per_second": rates, "ratios": ratios, "delay_samples": delay}
    return Report(
        "\n".join(lines), data | {"viterbi_ratio": viterbi, "highest_sample_rate": sustained}
    )

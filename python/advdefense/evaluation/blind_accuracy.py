"""Measures `classify` with no options on simulated air, where it is told nothing of the signal.

Run it as `python -m gnuradio.advdefense.evaluation.blind_accuracy`.
"""

import argparse
from collections import Counter
from dataclasses import dataclass

import numpy as np
import scipy.fft
from scipy.signal import resample
from tabulate import tabulate

from ..intruders.labels import NO_SIGNAL, UNKNOWN
from ..intruders.model_files import load_classifier
from ..listening.arrays import classify
from ..listening.results import Classification
from ..phy import modem
from ..phy.modulations import MODULATIONS
from ..phy.waveform import Waveform


@dataclass(frozen=True)
class Air:
    samples: np.ndarray
    centre: float  # cycles a sample
    sps: float


def simulated_air(name: str, rng: np.random.Generator, symbols: int, es_n0_db: float) -> Air:
    """At any centre and phase, 3 to 100 samples a symbol, and DC of -30 to -5 dBc."""
    waveform = Waveform.named(name, 8, rng.uniform(0.2, 0.5))
    clean = modem.random_signal(waveform, (1, symbols * waveform.sps), rng)[0]
    length = scipy.fft.next_fast_len(round(symbols * 3 * (100 / 3) ** rng.random()))
    sps, centre = length / symbols, rng.uniform(-0.5, 0.5)
    carrier = np.exp(2j * np.pi * (centre * np.arange(length) + rng.random()))
    dc = 10 ** (rng.uniform(-30, -5) / 20) * np.exp(2j * np.pi * rng.random())
    noise = rng.normal(0, np.sqrt(sps / 2 / 10 ** (es_n0_db / 10)), 2 * length).view(complex)
    return Air((resample(clean, length) * carrier + dc + noise).astype(np.complex64), centre, sps)


def _outcome(answer: str, truth: str) -> str:
    return "right" if answer == truth else UNKNOWN if answer in (UNKNOWN, NO_SIGNAL) else "wrong"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--trials", type=int, default=40, help="for each class")
    parser.add_argument("--symbols", type=int, default=4096)
    parser.add_argument("--es-n0-db", type=float, default=20.0)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    model, rng = load_classifier(arguments.model), np.random.default_rng(arguments.seed)
    counts: dict[str, Counter[str]] = {}
    for name in filter(MODULATIONS.__contains__, model.card.classes):
        counts[name] = Counter()
        for _ in range(arguments.trials):
            air = simulated_air(name, rng, arguments.symbols, arguments.es_n0_db)
            result = classify(air.samples, model)
            assert isinstance(result, Classification)
            counts[name][_outcome(result.label, name)] += 1
            counts[name][f"listener {_outcome(result.listener, name)}"] += 1
    counts["all"] = sum(counts.values(), Counter())
    columns = [f"{who}{what}" for who in ("", "listener ") for what in ("right", UNKNOWN, "wrong")]
    print(tabulate([[name, *(row[c] for c in columns)] for name, row in counts.items()], columns))


if __name__ == "__main__":
    main()

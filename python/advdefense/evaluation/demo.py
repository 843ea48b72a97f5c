"""The loopback flowgraph for each modulation, with the defence off and on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..files import atomic_output
from ..flowgraphs.loopback import Loopback
from ..intruders.confusion import Confusion
from ..phy import modem
from ..phy.modulations import NAMES
from ..phy.waveform import Waveform
from .plots import CLEAN_COLOUR, DEFENDED_COLOUR, draw_confusion
from .signal_quality import spectrum


@dataclass(frozen=True)
class Run:
    confusion: Confusion
    errors: int
    bits: int
    transmitted: np.ndarray

    @property
    def ber(self) -> float:
        return self.errors / self.bits if self.bits else 0.5


def run_loopback(modulation: str, defense: dict[str, Any] | None, **settings: Any) -> Run:
    flowgraph = Loopback(modulation, defense, **settings).run_checked()
    probe = flowgraph.probe
    # Bits that never locked count as guesses, so that a broken link cannot look good.
    errors, bits = probe.errors() + probe.unlocked_bits() // 2, probe.bits() + probe.unlocked_bits()
    return Run(
        flowgraph.intruder.confusion(), errors, bits, np.complex64(flowgraph.transmitted.data())
    )


def save_picture(clean: list[Run], defended: list[Run], title: str, path: Path) -> None:
    """Constellations, spectra and confusion matrices. The runs follow the order of `NAMES`."""
    figure = Figure(figsize=(15, 10.5), layout="constrained")
    figure.suptitle(title, parse_math=False)
    signals, matrices = figure.subfigures(2, 1, height_ratios=(1.25, 1))
    grid = signals.subplots(3, len(NAMES), sharex="row", sharey="row")
    states = (("defence off", clean, CLEAN_COLOUR), ("defence on", defended, DEFENDED_COLOUR))
    for row, ((state, runs, colour), axes) in enumerate(
        zip(states, matrices.subplots(1, 2), strict=True)
    ):
        for column, (name, run) in enumerate(zip(NAMES, runs, strict=True)):
            waveform = Waveform.named(name)
            filtered = modem.receive_filter(run.transmitted[:16384], waveform)
            symbols = filtered[waveform.first_symbol : -80 : waveform.sps]
            grid[row, column].plot(symbols.real, symbols.imag, ".", ms=1.2, color=colour)
            grid[row, column].set(xlim=(-1.8, 1.8), ylim=(-1.8, 1.8), aspect="equal")
            grid[0, column].set_title(name)
            frequencies, shares = spectrum(run.transmitted, waveform.sps)
            grid[2, column].plot(frequencies, 10 * np.log10(shares * 256), lw=0.6, color=colour)
            grid[2, column].set(xlim=(-1.5, 1.5), ylim=(-70, 20), xlabel="cycles a symbol")
        grid[row, 0].set_ylabel(f"symbols, {state}")
        confusion = Confusion(runs[0].confusion.truths, runs[0].confusion.labels)
        confusion.counts += sum(run.confusion.counts for run in runs)
        draw_confusion(axes, confusion, f"The intruder, {state}: {confusion.accuracy:.0%}")
    grid[2, 0].set_ylabel("spectrum, dB")
    with atomic_output(path) as partial:
        figure.savefig(partial, dpi=80, format=path.suffix[1:] or "png")

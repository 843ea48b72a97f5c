"""The loopback flowgraph for each modulation, with the defence off and on."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..blocks.front_end import front_end
from ..blocks.intruder_sink import intruder_sink
from ..defenses.keyed.keys import create_key_file
from ..defenses.keyed.mask import LINEAR
from ..files import atomic_output
from ..flowgraphs.link import Link
from ..flowgraphs.loopback import Loopback
from ..flowgraphs.offline import play, run_chain
from ..intruders.confusion import Confusion
from ..phy import modem
from ..phy.modulations import PAPER_CLASSES
from ..phy.waveform import Waveform
from .link_cost import sent_frames, synchronised_ber
from .plots import CLEAN_COLOUR, DEFENDED_COLOUR, draw_confusion
from .signal_quality import spectrum

_KEYED_FRAMES = 4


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
        flowgraph.intruder.confusion(),
        errors,
        bits,
        np.array(flowgraph.transmitted.data(), np.complex64),
    )


def run_keyed(snr_db: float, code_rate: str, intruder: str, seed: int) -> Run:
    """Each linear modulation through the keyed link and its synchronising receiver."""
    confusions, errors, bits = [], 0, 0
    with tempfile.TemporaryDirectory() as folder:
        create_key_file(key_file := Path(folder, "key"))
        for name in LINEAR:
            link = Link(name, code_rate=code_rate, key_file=key_file)
            sent = sent_frames(link, None, _KEYED_FRAMES)
            point = synchronised_ber(link, sent, _KEYED_FRAMES, seed)(snr_db, 1)
            listener = intruder_sink(intruder, sps=8, truth=name)
            run_chain(play([sent]), front_end(snr_db, seed=seed), listener)
            confusions.append(listener.confusion())
            errors, bits = errors + point.errors, bits + point.bits
    return Run(_total(confusions), errors, bits, sent)


def _total(confusions: list[Confusion]) -> Confusion:
    total = Confusion(confusions[0].truths, confusions[0].labels)
    total.counts += sum(confusion.counts for confusion in confusions)
    return total


def save_picture(clean: list[Run], defended: list[Run], title: str, path: Path) -> None:
    """Constellations, spectra and confusion matrices. The runs follow `PAPER_CLASSES`."""
    figure = Figure(figsize=(15, 10.5), layout="constrained")
    figure.suptitle(title, parse_math=False)
    signals, matrices = figure.subfigures(2, 1, squeeze=False, height_ratios=(1.25, 1))[:, 0]
    grid = signals.subplots(3, len(PAPER_CLASSES), sharex="row", sharey="row")
    states = (("defence off", clean, CLEAN_COLOUR), ("defence on", defended, DEFENDED_COLOUR))
    for row, ((state, runs, colour), axes) in enumerate(
        zip(states, matrices.subplots(1, 2), strict=True)
    ):
        for column, (name, run) in enumerate(zip(PAPER_CLASSES, runs, strict=True)):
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
        confusion = _total([run.confusion for run in runs])
        draw_confusion(axes, confusion, f"The intruder, {state}: {confusion.accuracy:.0%}")
    grid[2, 0].set_ylabel("spectrum, dB")
    with atomic_output(path) as partial:
        figure.savefig(partial, dpi=80, format=path.suffix[1:] or "png")

"""The loopback flowgraph for each modulation, with the defence off and on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio import blocks
from matplotlib.axes import Axes

from ..blocks.cloak import cloak
from ..blocks.front_end import front_end
from ..blocks.intruder_sink import intruder_sink
from ..blocks.uncloak import uncloak
from ..defenses.keyed.keys import scratch_key
from ..defenses.keyed.mask import LINEAR
from ..defenses.mimic import NEAREST_DECOYS
from ..flowgraphs.link import Link
from ..flowgraphs.loopback import count_errors
from ..flowgraphs.offline import collect, play, run_chain
from ..intruders.confusion import Confusion
from ..phy import modem
from ..phy.channels import Channel
from ..phy.codes import BLOCK_BITS, find_code
from ..phy.conditions import FIELD
from ..phy.modulations import PAPER_CLASSES
from ..phy.waveform import Waveform
from .cloak.inputs import BANDWIDTH
from .link_cost import IMPAIRMENTS, sent_frames, synchronised_ber
from .plots import (
    CLEAN_COLOUR,
    DEFENDED_COLOUR,
    draw_confusion,
    draw_constellation,
    new_figure,
    save_figure,
)
from .signal_quality import spectrum

_KEYED_FRAMES = 4
_CLOAKED_COLOUR, _MIMIC_COLOUR = "#009e73", "#cc79a7"
_REACH = 1.8  # of a constellation's axes
_NOISELESS_DB = 100.0


@dataclass(frozen=True)
class Outcome:
    confusion: Confusion
    errors: int
    bits: int
    transmitted: np.ndarray

    @property
    def ber(self) -> float:
        return self.errors / self.bits if self.bits else 0.5


def run_loopback(
    modulation: str,
    defense: dict[str, Any] | None,
    *,
    samples: int,
    snr_db: float,
    code_rate: str,
    intruder: str | Path,
    seed: int,
) -> Outcome:
    """About that many `samples` over the ideal link. The intruder has a channel of its own."""
    link, tap = Link(modulation, code_rate=code_rate, ideal=True), blocks.vector_sink_c()
    code_blocks = samples // link.sps * link.waveform.modulation.bits_per_symbol // BLOCK_BITS
    bits = max(code_blocks, 1) * find_code(code_rate).block_payload
    errors = count_errors(link, Channel().at(snr_db), bits, 2 * seed + 1, defense, tap)
    sent = np.array(tap.data(), np.complex64)
    return Outcome(_overhear(sent, link, intruder, FIELD.at(snr_db), 2 * seed), errors, bits, sent)


def _overhear(
    sent: np.ndarray, link: Link, intruder: str | Path, channel: Channel, seed: int
) -> Confusion:
    listener = intruder_sink(intruder, sps=link.sps, truth=link.modulation)
    run_chain(play([sent]), front_end(**channel.streaming(seed)), listener)
    return listener.confusion()


def run_keyed(snr_db: float, code_rate: str, intruder: str | Path, seed: int) -> Outcome:
    """Each linear modulation through the keyed link and its synchronising receiver."""
    confusions, errors, bits = [], 0, 0
    with scratch_key() as key_file:
        for name in LINEAR:
            link = Link(name, code_rate=code_rate, key_file=key_file)
            sent = sent_frames(link, None, _KEYED_FRAMES)
            point = synchronised_ber(link, sent, _KEYED_FRAMES, seed)(snr_db, 1)
            confusions.append(_overhear(sent, link, intruder, Channel().at(snr_db), seed))
            errors, bits = errors + point.errors, bits + point.bits
    return Outcome(_total(confusions), errors, bits, sent)


def run_cloaked(
    modulation: str, snr_db: float, code_rate: str, intruder: str | Path, seed: int
) -> Outcome:
    """The plain framed link, with the cloak around its channel."""
    link = Link(modulation, code_rate=code_rate)
    clean = sent_frames(link, None, _KEYED_FRAMES)
    with scratch_key() as key_file:
        sent = collect(play([clean]), cloak(key_file, BANDWIDTH))
        channel = front_end(**IMPAIRMENTS.at(snr_db).streaming(seed))
        given = collect(play([sent]), channel, uncloak(key_file, BANDWIDTH))
    given = np.pad(given, (0, max(0, len(clean) - len(given))))  # lost bits count as guesses
    point = synchronised_ber(link, given, _KEYED_FRAMES, seed)(_NOISELESS_DB, 1)
    confusion = _overhear(sent, link, intruder, FIELD.at(snr_db), seed)
    return Outcome(confusion, point.errors, point.bits, sent)


def _total(confusions: list[Confusion]) -> Confusion:
    total = Confusion(confusions[0].truths, confusions[0].labels)
    total.counts += sum(confusion.counts for confusion in confusions)
    return total


def save_picture(
    clean: list[Outcome],
    defended: list[Outcome],
    mimicked: dict[str, Outcome],
    cloaked: list[Outcome],
    title: str,
    path: Path,
) -> None:
    """Constellations, spectra and confusion matrices. The lists follow `PAPER_CLASSES`."""
    figure = new_figure(16, 13.3)
    figure.suptitle(title, parse_math=False)
    signals, matrices = figure.subfigures(2, 1, squeeze=False, height_ratios=(2.1, 1))[:, 0]
    grid = signals.subplots(5, len(PAPER_CLASSES), sharex="row", sharey="row")
    states = (
        ("defence off", clean, CLEAN_COLOUR),
        ("defence on", defended, DEFENDED_COLOUR),
        ("cloaked", cloaked, _CLOAKED_COLOUR),
    )
    for row, (state, runs, colour), axes in zip(
        (0, 1, 3), states, matrices.subplots(1, 3), strict=True
    ):
        for column, (name, run) in enumerate(zip(PAPER_CLASSES, runs, strict=True)):
            _draw_signal(grid[row, column], grid[4, column], name, run, colour)
            grid[0, column].set_title(name)
        grid[row, 0].set_ylabel(f"symbols, {state}")
        confusion = _total([run.confusion for run in runs])
        draw_confusion(axes, confusion, f"The intruder, {state}: {confusion.accuracy:.0%}")
    for column, name in enumerate(PAPER_CLASSES):
        if name in mimicked:
            _draw_signal(grid[2, column], grid[4, column], name, mimicked[name], _MIMIC_COLOUR)
            grid[2, column].set_xlabel(f"as {NEAREST_DECOYS[name]}")
        else:
            draw_constellation(grid[2, column], np.zeros(0, complex), _REACH)
            grid[2, column].text(0, 0, "no mimic", ha="center", va="center", color="grey")
    grid[2, 0].set_ylabel("symbols, mimic")
    grid[4, 0].set_ylabel("spectrum, dB")
    save_figure(figure, path, dpi=80)


def _draw_signal(points: Axes, band: Axes, name: str, run: Outcome, colour: str) -> None:
    waveform = Waveform.named(name)
    filtered = modem.receive_filter(run.transmitted[:16384], waveform)
    draw_constellation(points, filtered[waveform.first_symbol : -80 : waveform.sps], _REACH, colour)
    frequencies, shares = spectrum(run.transmitted, waveform.sps)
    band.plot(frequencies, 10 * np.log10(shares * 256), lw=0.6, color=colour)
    band.set(xlim=(-2, 2), ylim=(-70, 20), xlabel="cycles a symbol")

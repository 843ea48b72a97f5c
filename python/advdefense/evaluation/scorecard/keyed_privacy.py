"""Intruders that are retrained on keyed traffic and know the scheme, but not the key."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
import scipy.fft
import torch

from ...defenses.keyed.frame import KEYED_FORMAT
from ...defenses.keyed.keys import Key
from ...defenses.keyed.mask import LINEAR, mask
from ...intruders.boosted import BoostedTrees, constellation_features
from ...intruders.model_files import load_classifier
from ...link import frames
from ...phy import channels
from ...phy.modulations import MODULATIONS
from ...phy.waveform import Waveform
from ...pretrained import intruder_path
from ..statistics import wilson_interval
from ..studies.runner import Row, Run
from .entries import STREAM, link_conditions
from .listeners import CUMULANTS, SYMBOLS, Listener, NearestMean, Traffic

SNR_DB = 30
LENGTHS = (128, 1024, 8192, 65536)  # samples that an intruder hears for one verdict
_FRAMES = 3  # that the longest capture spans
_BATCH = 8  # captures of each modulation at a time
_READY = ("filtered-resnet-14", "polar-lstm-14", "resnet-14x1024")  # unseen, and not retrained
_FEWEST_LESSONS = 32  # captures of each modulation; the trees' leaves hold at least 20
_INSIDER = "knows the frame"


def awkward_payload(name: str, rng: np.random.Generator) -> np.ndarray:
    """Symbols with no whitening: random, all one point, a short repeat, or mostly padding."""
    points = np.array(MODULATIONS[name].points, np.complex64)
    kind = rng.integers(4)
    pattern = rng.choice(points, (frames.DATA, 1, 16, rng.integers(1, 256))[kind])
    return pattern if kind == 3 else np.resize(pattern, frames.DATA)


def keyed_frames(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Symbols `(6 * count, 3, frame length)`, each capture under a key of its own, and labels."""
    labels = np.arange(len(LINEAR)).repeat(count)
    captures = []
    for name in np.array(LINEAR)[labels]:
        key, payload = Key(rng.bytes(32)), awkward_payload(name, rng)
        captures.append([mask(payload, MODULATIONS[name], key) for _ in range(_FRAMES)])
    return np.array(captures), labels


def masked_symbol_features(captures: np.ndarray) -> np.ndarray:
    """For an intruder with perfect frame sync and gain: energies, cumulants and peaks."""
    masked = captures[..., KEYED_FORMAT.masked_slots]
    power = np.abs(masked) ** 2
    energies = power.mean(2)
    spectra = [
        np.abs(transform(masked, norm="ortho")) ** 4
        for transform in (scipy.fft.fft, scipy.fft.ifft)
    ]
    return np.column_stack(
        [
            energies.mean(1),
            energies.std(1),
            power.max((1, 2)),
            power[..., -256:].mean((1, 2)),  # where padding would be
            *(spectrum.mean((1, 2)) for spectrum in spectra),
            constellation_features(masked.reshape(len(masked), -1)),
        ]
    )


@dataclass(frozen=True)
class KeyedPrivacyPoint:
    """Nonces come from the operating system, so unlike the other points it varies between runs."""

    captures: int  # for each modulation, to test on
    retraining_steps: int
    networks: tuple[str, ...] = ("field", "polar-lstm-14", "resnet-14x1024")  # to retrain
    kind: ClassVar[str] = "keyed"

    def frames(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        return keyed_frames(count, rng)

    def models(self) -> list[Path]:
        return [intruder_path(name) for name in (*self.networks, *_READY)]

    def measure(self, run: Run) -> list[Row]:
        rng = np.random.default_rng(run.seed_for(self))
        channel_rng = torch.Generator().manual_seed(run.seed_for(self, "channel"))
        conditions = link_conditions(8, LINEAR).at(SNR_DB)

        def on_air(symbols: np.ndarray) -> torch.Tensor:
            waveforms = [conditions.draw_waveform(KEYED_FORMAT.modulation, rng) for _ in symbols]
            streams = torch.from_numpy(np.array(list(map(_bursts, symbols, waveforms))))
            return channels.random_windows(streams, 1, LENGTHS[-1], channel_rng)

        def at_symbol_rate(symbols: np.ndarray) -> np.ndarray:
            return channels.add_noise(torch.from_numpy(symbols), SNR_DB + 9.03, channel_rng).numpy()

        symbols, labels = self.frames(max(self.captures, _FEWEST_LESSONS), rng)
        insider = BoostedTrees(masked_symbol_features, at_symbol_rate(symbols), labels)
        every = len(labels) // (len(LINEAR) * min(self.captures, _FEWEST_LESSONS))
        pieces = on_air(symbols[::every]).reshape(-1, STREAM)
        piece_labels = torch.from_numpy(labels[::every].repeat(LENGTHS[-1] // STREAM))
        traffic = Traffic(pieces, piece_labels, conditions)
        few = Traffic(pieces[::4], piece_labels[::4], conditions)
        listeners = [
            *(
                Listener.retrained(load_classifier(name), traffic, self.retraining_steps)
                for name in self.networks
            ),
            Listener.fitted(CUMULANTS, BoostedTrees, few, "retrained"),
            Listener.fitted(SYMBOLS, BoostedTrees, traffic, "retrained"),
            Listener.fitted(
                SYMBOLS, NearestMean, traffic, "retrained", "synchronising, nearest mean"
            ),
            *(
                Listener.of(load_classifier(name), "unseen", f"{name}, ready-made")
                for name in _READY
            ),
        ]

        evidence: dict[str, list[np.ndarray]] = defaultdict(list)
        truths = []
        for symbols, labels in self._batches(rng):
            heard = conditions.receive(on_air(symbols), channel_rng).numpy()
            truths.append(labels)
            evidence[_INSIDER].append(insider.probabilities(at_symbol_rate(symbols))[:, None])
            for listener in listeners:
                length = listener.window if listener.group == "unseen" else LENGTHS[-1]
                evidence[listener.name].append(listener.evidence(heard[:, :length]))
        listeners.append(
            Listener(_INSIDER, "retrained", LINEAR, LENGTHS[-1], insider.probabilities)
        )
        labels = np.concatenate(truths)
        return [
            {"kind": self.kind} | row
            for listener in listeners
            for row in _scores(listener, np.concatenate(evidence[listener.name]), labels)
        ]

    def _batches(self, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for done in range(0, self.captures, _BATCH):
            yield self.frames(min(_BATCH, self.captures - done), rng)


class UnmaskedControl(KeyedPrivacyPoint):
    """The same intruders and training on frames that hold plain symbols: the test can fail."""

    kind = "unmasked"

    def frames(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        captures, labels = keyed_frames(count, rng)
        slots = KEYED_FORMAT.masked_slots
        for capture, name in zip(captures, np.array(LINEAR)[labels], strict=True):
            capture[:, slots] = rng.choice(MODULATIONS[name].points, capture[:, slots].shape)
        return captures, labels


def _scores(listener: Listener, evidence: np.ndarray, labels: np.ndarray) -> Iterator[Row]:
    """One verdict from each capture, because the interval needs independent verdicts."""
    for length in LENGTHS:
        if 1 <= (windows := length // listener.window) <= evidence.shape[1]:
            row = listener.listening_for(length).score(evidence[:, :windows], labels, LINEAR)
            low, high = wilson_interval(round(row["accuracy"] * row["verdicts"]), row["verdicts"])
            yield row | {"low": low, "high": high}


def _bursts(capture: np.ndarray, waveform: Waveform) -> np.ndarray:
    return np.concatenate([frames.burst(frame, waveform) for frame in capture])

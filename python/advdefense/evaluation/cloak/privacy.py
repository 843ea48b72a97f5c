"""The scorecard's listeners, retrained on cloaked traffic. They know the scheme, not the key."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import scipy.fft
import torch

from ...bindings.native_cloak import Geometry, Sender
from ...intruders.architectures import build_network
from ...intruders.boosted import BoostedTrees, constellation_features
from ...intruders.classifier import Classifier
from ...intruders.model_files import load_classifier
from ...intruders.training import take_weights
from ...phy import channels
from ...pretrained import intruder_path
from ..scorecard import listeners
from ..scorecard.entries import STREAM, link_conditions
from ..scorecard.listeners import Listener, NearestMean, Traffic
from ..statistics import wilson_interval
from ..studies.runner import Row, Run
from .inputs import BANDWIDTH, INPUTS, clean_signal

SNR_DB = 30
LENGTHS = (128, 1024, 8192, 65536)  # samples that a listener hears for one verdict
INSIDER = "knows the frame"
_GEOMETRY = Geometry(BANDWIDTH)
_CHIPS, _LEAD = 960, 14  # in a frame, and in its first guard
_FRAMES = LENGTHS[-1] // _GEOMETRY.length + 2  # so that a capture can start anywhere in one
_BATCH = 4  # captures of each input at a time
_LESSON = 16  # captures of each input to learn from, at most; the insider takes more


def heard_chips(frames: np.ndarray, geometry: Geometry = _GEOMETRY) -> np.ndarray:
    """`(..., length)` whole frames as their `(..., 960)` chips, which takes no key."""
    blocks = frames[..., geometry.samples(_LEAD) :][..., : geometry.block]
    spectra = scipy.fft.fft(blocks, norm="forward")[..., np.r_[: _CHIPS // 2, -_CHIPS // 2 : 0]]
    return scipy.fft.ifft(spectra, norm="forward")


def frame_features(streams: np.ndarray) -> np.ndarray:
    """For a listener with perfect frame timing and gain: wherever a leak could hide.

    Those places are each frame's energy, a quiet stretch inside it, the spectrum's shape, the edges
    between frames, and the chips as they are and one transform back.
    """
    count, guard = len(streams), _GEOMETRY.samples(_LEAD)
    frames = streams.reshape(count, -1, _GEOMETRY.length)
    powers, chips = np.abs(frames) ** 2, heard_chips(frames)
    chip_powers, spectra = np.abs(chips) ** 2, np.abs(scipy.fft.fft(chips, norm="ortho")) ** 2
    stretches = chip_powers.reshape(count, -1, 8, _CHIPS // 8).mean(3)
    lines = np.abs(scipy.fft.rfft(chip_powers - 1, norm="ortho")) ** 2
    edges = np.concatenate([powers[..., :guard], powers[..., -guard:]], 2)
    return np.column_stack(
        [
            *(reduce(powers.mean(2), 1) for reduce in (np.mean, np.std)),
            *(reduce(stretches, (1, 2)) for reduce in (np.min, np.max, np.std)),
            spectra.mean(1).reshape(count, 16, -1).mean(2),
            edges.mean((1, 2)),
            powers.max((1, 2)),
            np.mean(spectra**2, (1, 2)),
            lines[..., 1:4].mean((1, 2)),
            lines.mean(1).max(1),
            lines.max((1, 2)),
            np.abs(np.mean(chips[:, 1:] * chips[:, :-1].conj(), (1, 2))),
            constellation_features(chips[:, :12].reshape(count, -1)),
        ]
    )


@dataclass(frozen=True)
class PrivacyPoint:
    """Nonces come from the operating system, so unlike the other points it varies between runs.

    Parameters:
        networks: Shipped networks to retrain. With none, it is the listeners on features.
        is_cloaked: False is the control, in which the same listeners hear the inputs bare.
        captures: Of each input, to test on.
        steps: Of retraining.
    """

    networks: tuple[str, ...]
    is_cloaked: bool
    captures: int
    steps: int

    def models(self) -> list[Path]:
        return [intruder_path(name) for name in self.networks]

    def measure(self, run: Run) -> list[Row]:
        rng = np.random.default_rng(run.seed_for(self))
        channel_rng = torch.Generator().manual_seed(run.seed_for(self, "channel"))
        conditions = link_conditions(8, INPUTS).at(SNR_DB)

        def captured(streams: np.ndarray) -> torch.Tensor:
            return channels.random_windows(torch.from_numpy(streams), 1, LENGTHS[-1], channel_rng)

        def insiders_view(streams: np.ndarray) -> np.ndarray:
            noisy = channels.add_noise(torch.from_numpy(streams), SNR_DB, channel_rng)
            return frame_features(noisy.numpy())

        streams, labels = self._sent(min(self.captures, _LESSON), rng)
        pieces = captured(streams).reshape(-1, STREAM)
        piece_labels = torch.from_numpy(labels.repeat(LENGTHS[-1] // STREAM))
        judges = self._listeners(Traffic(pieces, piece_labels, conditions))
        insiders = {}
        if not self.networks:
            lessons = [(insiders_view(each), truths) for each, truths in self._batches(rng)]
            features, labels = map(np.concatenate, zip(*lessons, strict=True))
            insiders = {
                f"{INSIDER}, {name}": learner(lambda rows: rows, features, labels)
                for name, learner in (("trees", BoostedTrees), ("nearest mean", NearestMean))
            }

        hits: dict[tuple[str, int], list[np.ndarray]] = defaultdict(list)
        for streams, labels in self._batches(rng):
            heard = conditions.receive(captured(streams), channel_rng).numpy()
            for judge in judges:
                evidence = judge.evidence(heard)
                for length in (length for length in LENGTHS if length >= judge.window):
                    called = judge.listening_for(length).verdicts(evidence, judge.classes)
                    hits[judge.name, length].append(called == labels[:, None])
            if insiders:
                features = insiders_view(streams)
                for name, insider in insiders.items():
                    called = insider.probabilities(features).argmax(1)
                    hits[name, streams.shape[1]].append(called == labels)
        return [self._row(*subject, np.concatenate(each)) for subject, each in hits.items()]

    def _sent(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Whole frames from the middle of a stream, each row under a key of its own, and labels."""
        labels, size = np.arange(len(INPUTS)).repeat(count), _FRAMES * _GEOMETRY.length
        rows = []
        for label in labels:
            clean = clean_signal(INPUTS[label], size + 2 * _GEOMETRY.length, rng)
            if self.is_cloaked:
                level = np.float32(10 ** rng.uniform(-3, 0))
                sender = Sender(rng.bytes(32), BANDWIDTH)
                sender.push(level * clean)
                clean = sender.take()[_GEOMETRY.length :]
            rows.append(clean[:size])
        return np.array(rows), labels

    def _batches(self, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for done in range(0, self.captures, _BATCH):
            yield self._sent(min(_BATCH, self.captures - done), rng)

    def _listeners(self, traffic: Traffic) -> list[Listener]:
        if self.networks:
            starts = map(_with_our_classes, self.networks)
            return [Listener.retrained(start, traffic, self.steps) for start in starts]
        few = replace(traffic, streams=traffic.streams[::8], labels=traffic.labels[::8])
        some = replace(traffic, streams=traffic.streams[::4], labels=traffic.labels[::4])
        return [
            Listener.fitted(listeners.CUMULANTS, BoostedTrees, few, "retrained"),
            Listener.fitted(listeners.BRIEF_SYMBOLS, BoostedTrees, some, "retrained"),
            Listener.fitted(listeners.SYMBOLS, BoostedTrees, some, "retrained"),
            *listeners.synchronising_adapted(some),
        ]

    def _row(self, name: str, samples: int, hits: np.ndarray) -> Row:
        low, high = wilson_interval(int(hits.sum()), hits.size)
        return {
            "kind": "cloaked" if self.is_cloaked else "bare",
            "intruder": name,
            "samples": samples,
            "verdicts": hits.size,
            "accuracy": float(hits.mean()),
            "low": low,
            "high": high,
        }


def _with_our_classes(name: str) -> Classifier:
    """A shipped network with all that it has learnt, and one output for each of `INPUTS`."""
    start = load_classifier(name)
    card = replace(start.card, classes=INPUTS)
    network = build_network(card.architecture, len(INPUTS), card.sps, card.window)
    take_weights(network, card.classes, start)
    return replace(start, network=network, card=card)

"""Judges that learn from both, and must then tell the mimic from the real decoy."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import scipy.fft
import torch

from ...defenses.mimic import Mimic
from ...defenses.stream import defend
from ...intruders.boosted import BoostedTrees
from ...intruders.model_files import load_classifier
from ...phy import modem
from ...phy.waveform import Waveform
from ...pretrained import intruder_path
from ..scorecard.entries import STREAM, link_conditions
from ..scorecard.listeners import CUMULANTS, SYMBOLS, FrontEnd, Listener, NearestMean, Traffic
from ..statistics import wilson_interval
from ..studies.runner import Row, Run

SNR_DB = 30
LENGTHS = (1024, STREAM, 65536)  # samples that a judge hears for one verdict
PLANTED_SHARE = 0.3  # of the plain signal, in the control's mimic
_BATCH = 16  # captures of each kind at a time
_BINS = 128


def spectrum_features(windows: np.ndarray, sps: int) -> np.ndarray:
    """The log spectrum, in which a pulse that differs from the modulator's would show."""
    tapered = windows.reshape(len(windows), -1, _BINS) * np.blackman(_BINS).astype(np.float32)
    return np.log((np.abs(scipy.fft.fft(tapered)) ** 2).mean(1))


_SPECTRUM = FrontEnd("spectrum", STREAM, spectrum_features, 1)


@dataclass(frozen=True)
class MimicPrivacyPoint:
    """The mimic draws its points from the operating system, so this varies between runs.

    Parameters:
        modulation, decoy: The pair.
        captures: Of each kind, to test on.
        lessons: The streams of each kind to learn from.
        steps: Of retraining, for each of the `networks`.
        is_control: Whether a leak is planted, which the judges should find.
    """

    modulation: str
    decoy: str
    captures: int
    lessons: int
    steps: int
    is_control: bool = False
    networks: tuple[str, ...] = ("field", "resnet-14x1024")

    def models(self) -> list[Path]:
        return [intruder_path(name) for name in self.networks]

    def measure(self, run: Run) -> list[Row]:
        rng = np.random.default_rng(run.seed_for(self))
        channel_rng = torch.Generator().manual_seed(run.seed_for(self, "channel"))
        classes = (self.modulation, self.decoy)
        conditions = link_conditions(8, classes).at(SNR_DB)
        lessons = Traffic(*self._sent(self.lessons, STREAM, rng), conditions)
        judges = [
            *(Listener.retrained(load_classifier(n), lessons, self.steps) for n in self.networks),
            Listener.fitted(replace(CUMULANTS, examples=16), BoostedTrees, lessons, "retrained"),
            Listener.fitted(replace(SYMBOLS, examples=1), BoostedTrees, lessons, "retrained"),
            *(
                Listener.fitted(
                    replace(kind, examples=1),
                    NearestMean,
                    lessons,
                    "retrained",
                    f"{kind.name}, nearest mean",
                )
                for kind in (SYMBOLS, _SPECTRUM)
            ),
        ]
        evidence, truths = defaultdict(list), []
        for done in range(0, self.captures, _BATCH):
            sent, labels = self._sent(min(_BATCH, self.captures - done), LENGTHS[-1], rng)
            heard = conditions.receive(sent, channel_rng).numpy()
            truths.append(labels.numpy())
            for judge in judges:
                evidence[judge.name].append(judge.evidence(heard))
        common = {"kind": "control" if self.is_control else "privacy"}
        common |= {"modulation": self.modulation, "decoy": self.decoy}
        rows = []
        for judge in judges:
            for length in (length for length in LENGTHS if length >= judge.window):
                # One verdict from each capture, because the interval needs independent verdicts.
                first = np.concatenate(evidence[judge.name])[:, : length // judge.window]
                row = judge.listening_for(length).score(first, np.concatenate(truths), classes)
                low, high = wilson_interval(
                    round(row["accuracy"] * row["verdicts"]), row["verdicts"]
                )
                rows.append(common | row | {"low": low, "high": high})
        return rows

    def _sent(
        self, count: int, length: int, rng: np.random.Generator
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Streams from their first sample on: a mimic's and a real decoy's, in turn."""
        streams, mimic = [], Mimic(decoy=self.decoy)
        for rolloff in rng.uniform(0.2, 0.5, count):
            plain, real = (
                Waveform.named(name, 8, rolloff) for name in (self.modulation, self.decoy)
            )
            clean = modem.random_signal(plain, (1, length), rng)[0]
            sent = defend(clean, mimic, plain)
            if self.is_control:
                sent += np.float32(PLANTED_SHARE) * (clean - sent)
                sent /= np.sqrt(np.mean(np.abs(sent) ** 2) / np.mean(np.abs(clean) ** 2))
            streams += [sent, modem.random_signal(real, (1, length), rng)[0]]
        return torch.from_numpy(np.array(streams)), torch.arange(2).repeat(count)

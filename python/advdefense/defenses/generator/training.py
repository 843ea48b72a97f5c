"""Trains the generator to steer an ensemble of surrogates to one class, within a link budget."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from ...intruders.classifier import Classifier
from ...optimisation import Schedule, optimise
from ...phy import channels
from ...phy.conditions import FIELD, WINDOW
from ...phy.fading import delay
from ...phy.modulations import MODULATIONS, PAPER_CLASSES
from ...phy.waveform import Waveform
from . import link_penalties
from .geometry import output_limits
from .learning_intruder import LearningIntruder
from .link_penalties import Period
from .network import GeneratorNetwork, periodic_signal, receive_filter
from .weights import GeneratorWeights, paper_network

_HIDDEN = (96, 96, 96)
_STREAMS, _SYMBOLS = 12, 128  # for each modulation in a step; on fewer, the equaliser overfits
_STREAMS_HEARD, _SYMBOLS_HEARD = 4, 64  # of those, by each surrogate
_SURROGATES_A_STEP = 4
_INTRUDER_SNR_DB = (12, 30)
_TEMPERATURE = 3.0  # pushes on past the surrogates' boundaries, which is what transfers
_OTHER_GFSK_INDICES = (0.25, 0.35, 0.5, 0.7)
_DUAL_RATE = 0.02
_ALONG_WEIGHT, _EVASION_WEIGHT = 20.0, 0.2


@dataclass(frozen=True)
class LinkSettings:
    modulations: tuple[str, ...] = PAPER_CLASSES
    sps: int = 8
    rolloff: tuple[float, float] = FIELD.rolloff
    cost_db: float = 1.8  # under ideal synchronisation
    decoy: str = "QAM64"


def train_generator(
    surrogates: Sequence[Classifier],
    link: LinkSettings,
    schedule: Schedule,
    command: str = "",
    device: str = "cpu",
) -> GeneratorWeights:
    if link.sps < 4 or link.sps % 2 or not surrogates:
        raise ValueError(
            "the generator needs 4 or more samples per symbol, an even number, "
            "and a surrogate for them"
        )
    for name in link.modulations:
        output_limits(MODULATIONS[name])  # refuses what it cannot cover
    for rolloff in link.rolloff:
        Waveform.named(link.decoy, link.sps, rolloff)
    for surrogate in surrogates:
        surrogate.class_index(link.decoy)
        if link.sps % surrogate.card.sps:
            raise ValueError(
                f"the surrogate {surrogate.name} expects {surrogate.card.sps} samples per symbol, "
                f"which does not divide the link's {link.sps}"
            )
        surrogate.network.to(device)
    trainer = _Trainer(surrogates, link, schedule.seed).to(device)
    optimise(trainer, trainer.losses(), schedule)
    return trainer.export(command)


class _Trainer(torch.nn.Module):
    prices: torch.Tensor
    resistance: torch.Tensor

    def __init__(self, surrogates: Sequence[Classifier], link: LinkSettings, seed: int) -> None:
        super().__init__()
        self.surrogates, self.link = surrogates, link
        self.network = GeneratorNetwork(len(link.modulations), _HIDDEN)
        self.adversary = LearningIntruder(link.modulations, link.sps)  # its name in checkpoints
        # Lagrange multipliers, for each modulation, of the link cost and the timing line.
        self.register_buffer("prices", torch.full((len(link.modulations), 2), 0.1))
        # Each surrogate's recent loss. Those that resist most are trained against most often.
        self.register_buffer("resistance", torch.ones(len(surrogates)))
        self.rng = np.random.default_rng(seed)
        self.channel_rng = torch.Generator().manual_seed(seed)
        longest = max(model.card.window // model.card.sps for model in surrogates)
        self.symbols = max(_SYMBOLS, 2 * longest)

    def losses(self) -> Iterator[torch.Tensor]:
        while True:
            declared = self._waveforms(self.rng.uniform(*self.link.rolloff, len(self.prices)))
            actual = [self._vary(waveform) for waveform in declared]
            bits, clean = self._signals(actual, _STREAMS)
            perturbation = self.network(clean, declared)
            # A part along the signal is only a gain, and would make the stated SPR untrue.
            along = (perturbation * clean.conj()).mean((1, 2)).abs().square().mean()
            sent = clean + perturbation
            gain = clean.abs().square().mean((1, 2)) / sent.abs().square().mean((1, 2))
            sent = sent * gain.sqrt()[:, None, None]
            yield (
                self._exposure(sent[:, :_STREAMS_HEARD])
                + self._link_penalty(clean, sent, bits, actual)
                + _ALONG_WEIGHT * along
            )

    def _waveforms(self, rolloffs: Sequence[float] | np.ndarray) -> list[Waveform]:
        return [
            Waveform(MODULATIONS[name], self.link.sps, float(rolloff))
            for name, rolloff in zip(self.link.modulations, rolloffs, strict=True)
        ]

    def _vary(self, waveform: Waveform) -> Waveform:
        """Other people's GFSK modulators use other indices."""
        if not waveform.modulation.gaussian_bt or self.rng.random() < 0.75:
            return waveform
        index = float(self.rng.choice(_OTHER_GFSK_INDICES))
        return replace(waveform, modulation=replace(waveform.modulation, fsk_index=index))

    def _signals(
        self, waveforms: Sequence[Waveform], streams: int
    ) -> tuple[list[np.ndarray], torch.Tensor]:
        bits = [
            self.rng.integers(0, 2, (streams, self.symbols * waveform.modulation.bits_per_symbol))
            for waveform in waveforms
        ]
        return bits, torch.stack(list(map(periodic_signal, bits, waveforms))).to(self.prices.device)

    def _exposure(self, sent: torch.Tensor) -> torch.Tensor:
        """The surrogates' mean cross-entropy on the decoy, and the learning intruder's losses."""
        streams = sent.flatten(0, 1)
        streams = delay(streams, channels.uniform(len(streams), 0, 1, self.channel_rng))
        losses = []
        odds = self.resistance.cpu() ** 2 + 1e-6
        count = min(_SURROGATES_A_STEP, len(self.surrogates))
        for index in torch.multinomial(odds, count, generator=self.channel_rng).tolist():
            surrogate = self.surrogates[index]
            logits = surrogate.logits(
                self._heard(streams, surrogate.card.sps, surrogate.card.window)
            )
            decoy = surrogate.class_index(self.link.decoy)
            losses.append(-(logits / _TEMPERATURE).log_softmax(1)[:, decoy].mean())
            self.resistance[index] += 0.05 * (losses[-1].detach() - self.resistance[index])
        exposure = torch.stack(losses).mean()
        if self.link.sps % self.adversary.sps:  # it cannot listen at this sampling
            return exposure
        learning, evading = self.adversary.losses(self._heard(streams, self.adversary.sps, WINDOW))
        return exposure + learning + _EVASION_WEIGHT * evading

    def _heard(self, streams: torch.Tensor, sps: int, window: int) -> torch.Tensor:
        """Windows of each stream, as an intruder at `sps` hears them under field conditions."""
        count = max(1, _SYMBOLS_HEARD * sps // window)
        resampled = streams[:, :: self.link.sps // sps]
        windows = channels.random_windows(resampled, count, window, self.channel_rng)
        return replace(FIELD, snr_db=_INTRUDER_SNR_DB).receive(windows, self.channel_rng)

    def _link_penalty(
        self,
        clean: torch.Tensor,
        sent: torch.Tensor,
        bits: Sequence[np.ndarray],
        waveforms: Sequence[Waveform],
    ) -> torch.Tensor:
        befores = map(Period, clean, receive_filter(clean, waveforms))
        afters = map(Period, sent, receive_filter(sent, waveforms))
        excesses, fixed = [], []
        for before, after, own_bits, waveform in zip(befores, afters, bits, waveforms, strict=True):
            cost = link_penalties.extra_snr_db(after, own_bits, waveform, self.link.cost_db)
            damage, lost_line = link_penalties.receiver_damage(waveform, after, before)
            fixed.append(damage)
            excesses.append(torch.stack([cost - self.link.cost_db, lost_line]))
        excess = torch.stack(excesses)
        penalty = (self.prices.clone() * excess + 0.3 * excess.relu().square()).sum()
        # The budget binds our own waveforms; another index must not buy them slack.
        is_ours = excess.new_tensor([[w.modulation in MODULATIONS.values()] for w in waveforms])
        self.prices.add_(_DUAL_RATE * is_ours * excess.detach().clamp(-1, 1)).clamp_(min=0)
        return (penalty + torch.stack(fixed).sum()) / len(waveforms)

    @torch.no_grad()
    def export(self, command: str) -> GeneratorWeights:
        rolloffs = np.unique(np.linspace(*self.link.rolloff, 4))
        amplitudes = []
        for rolloff in rolloffs:
            waveforms = self._waveforms([rolloff] * len(self.prices))
            perturbation = self.network(self._signals(waveforms, 32)[1], waveforms)
            amplitudes.append(perturbation.abs().square().mean((1, 2)).sqrt().cpu().numpy())
        return GeneratorWeights(
            tuple(map(paper_network, self.link.modulations)),
            self.link.decoy,
            tuple(rolloffs.tolist()),
            command,
            tuple(matrix.detach().cpu().numpy() for matrix in self.network.matrices),
            tuple(bias.detach().cpu().numpy() for bias in self.network.biases),
            self.network.rolloff_slope.detach().cpu().numpy(),
            np.stack(amplitudes, 1),
        )

"""Batched Rician multipath. Times are in samples and frequencies in cycles a sample."""

import math
from dataclasses import dataclass

import torch

from .synchronisation import phasor

_SCATTERERS = 8  # for each path
_KNOT_SPACING = 128  # samples between exact gains; far shorter than any fade


@dataclass(frozen=True)
class RicianChannel:
    """A line of sight on the first path, Rayleigh scatter on all, and a mean power gain of 1."""

    k_factor: float  # of the first path: line-of-sight power over scattered power
    delays: tuple[float, ...]
    gains_db: tuple[float, ...]
    max_doppler: float

    def path_gains(self, count: int, length: int, rng: torch.Generator) -> torch.Tensor:
        """Complex `(count, paths, length)`, with Clarke's Doppler spectrum."""
        shape = (count, len(self.delays), 1, _SCATTERERS)
        arrival = 2 * math.pi * torch.rand(shape, generator=rng)
        weights = torch.randn(shape, dtype=torch.complex64, generator=rng) / _SCATTERERS**0.5
        times = torch.linspace(0, length - 1, length // _KNOT_SPACING + 2)[:, None]
        knots = (weights * torch.exp(2j * math.pi * self.max_doppler * arrival.cos() * times)).sum(
            3
        )
        knots[:, 0] = (knots[:, 0] + self.k_factor**0.5) / (self.k_factor + 1) ** 0.5
        powers = 10 ** (torch.tensor(self.gains_db) / 10)
        knots = knots * (powers / powers.sum()).sqrt()[:, None]
        between = torch.nn.functional.interpolate(
            torch.eye(len(times))[None], length, mode="linear", align_corners=True
        )[0]
        return torch.complex(knots.real @ between, knots.imag @ between)

    def fade(self, signals: torch.Tensor, rng: torch.Generator) -> torch.Tensor:
        """Each row through its own channel. Delays wrap round, so cut a margin off both ends."""
        echoes = delay(signals[:, None], torch.tensor(self.delays)[:, None])
        return (echoes * self.path_gains(len(signals), signals.shape[1], rng)).sum(1)


def delay(signals: torch.Tensor, samples: torch.Tensor) -> torch.Tensor:
    """Delay the last axis circularly by a fractional number of `samples`, which broadcasts."""
    phase = -2 * math.pi * samples * torch.fft.fftfreq(signals.shape[-1])
    return torch.fft.ifft(torch.fft.fft(signals) * phasor(phase).to(signals.device))

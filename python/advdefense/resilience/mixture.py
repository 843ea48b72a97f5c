"""The mixture GAN: each generator's best reconstruction of a frame."""

from dataclasses import dataclass

import torch
from torch import nn

from ..defenses.descent import gradient
from .constellations import SYMMETRY
from .frames import CLASSES, SYMBOLS
from .gan import LATENT, Gan
from .synchronisation import REFITS, Lock, acquire, inner_mean, power, symbols_of


@dataclass(frozen=True)
class Search:
    """How a latent is found. With `encoder` it starts at the encoder's guess, else at random."""

    steps: int = 0
    restarts: int = 1
    encoder: bool = True
    step_size: float = 0.1

    def __post_init__(self) -> None:
        for name, least in (("steps", 0), ("restarts", 1)):
            value = getattr(self, name)
            if not isinstance(value, int) or value < least:
                raise ValueError(f"{name} must be a whole number from {least} up, got {value!r}")
        if not self.steps and (self.restarts > 1 or not self.encoder):
            raise ValueError("a search from a random start needs steps")


ENCODER_ONLY = Search()
PLAIN_SEARCH = Search(steps=200, restarts=10, encoder=False)  # Defense-GAN's


@dataclass(frozen=True)
class Reconstructions:
    waveforms: torch.Tensor  # (count, candidates, FRAME), free of the channel
    errors: torch.Tensor  # (count, candidates): mean squared, at the matched filter's output

    def chosen(self, scores: torch.Tensor) -> torch.Tensor:
        """For each frame, the waveform of the candidate with the highest score."""
        return self.waveforms[torch.arange(len(scores)), scores.argmax(1)]


def reconstruct(
    candidates: list[tuple[Gan, int]], frames: torch.Tensor, search: Search = ENCODER_ONLY
) -> Reconstructions:
    """Fit each GAN to `frames`, on the carrier found for the symmetry that is paired with it."""
    locks = acquire(frames)
    fits = [_fit(gan, locks[order], search) for gan, order in candidates]
    return Reconstructions(*(torch.stack(values, 1) for values in zip(*fits, strict=True)))


def _fit(gan: Gan, lock: Lock, search: Search) -> tuple[torch.Tensor, torch.Tensor]:
    count = len(lock.symbols)
    lock = lock.repeated(search.restarts)
    rng = torch.Generator().manual_seed(0)  # so that a frame always gets the same verdict
    latent = torch.randn(search.restarts, LATENT, SYMBOLS, generator=rng).repeat(count, 1, 1)
    encoded = (torch.arange(len(latent)) % search.restarts == 0)[:, None, None]
    for done in range(REFITS + 1):
        if search.encoder:
            latent = torch.where(encoded, gan.encoder(lock.symbols)[0], latent)
        if steps := (search.steps + done) // (REFITS + 1):
            latent = _descend(gan, latent, lock.symbols.detach(), steps, search.step_size)
        waveforms = gan.generator(latent)
        symbols = symbols_of(waveforms)
        if done < REFITS:
            lock = lock.refit(symbols)
    errors, best = inner_mean(power(symbols - lock.symbols)).reshape(count, -1).min(1)
    return waveforms[torch.arange(count) * search.restarts + best], errors


def _descend(
    gan: Gan, latent: torch.Tensor, wanted: torch.Tensor, steps: int, step_size: float
) -> torch.Tensor:
    latent = latent.detach().clone()
    optimiser = torch.optim.Adam([latent], step_size)
    for _ in range(steps):
        latent.grad = gradient(lambda at: power(symbols_of(gan.generator(at)) - wanted), latent)
        optimiser.step()
    return latent


class Mixture(nn.Module):
    """One GAN a class."""

    def __init__(self, gans: list[Gan] | None = None) -> None:
        super().__init__()
        self.gans = nn.ModuleList(gans or [Gan() for _ in CLASSES])

    def reconstruct(self, frames: torch.Tensor, search: Search = ENCODER_ONLY) -> Reconstructions:
        orders = [SYMMETRY[name] for name in CLASSES]
        return reconstruct(list(zip(self.gans, orders, strict=True)), frames, search)

    def errors(self, frames: torch.Tensor, search: Search = ENCODER_ONLY) -> torch.Tensor:
        return self.reconstruct(frames, search).errors

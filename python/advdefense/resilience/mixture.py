"""The mixture GAN: each generator's best reconstruction of a frame."""

from dataclasses import dataclass
from typing import cast

import torch
from torch import nn

from ..defenses.descent import gradient
from .constellations import SYMMETRY
from .frames import CLASSES, SYMBOLS
from .gan import LATENT, Gan
from .synchronisation import REFITS, Lock, acquire, interleave, power, symbols_of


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
PLAIN_SEARCH = Search(steps=200, restarts=10, encoder=False, step_size=0.3)  # Defense-GAN's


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
    fits = [_fit(gan, locks[order], len(frames), search) for gan, order in candidates]
    return Reconstructions(*(torch.stack(values, 1) for values in zip(*fits, strict=True)))


def _fit(gan: Gan, lock: Lock, count: int, search: Search) -> tuple[torch.Tensor, torch.Tensor]:
    """The best waveform and its error for each of `count` frames. Refits share the steps out."""
    rng = torch.Generator().manual_seed(0)  # so that a frame always gets the same verdict
    latent = torch.randn(search.restarts, LATENT, SYMBOLS, generator=rng)
    latent, lock = latent.repeat(len(lock.symbols), 1, 1), interleave([lock] * search.restarts)
    encoded = (torch.arange(len(latent)) % search.restarts == 0)[:, None, None]
    for done in range(len(REFITS) + 1):
        if search.encoder:
            latent = torch.where(encoded, gan.encoder(lock.symbols)[0], latent)
        if steps := (search.steps + done) // (len(REFITS) + 1):
            latent = _descend(gan, latent, lock.symbols.detach(), steps, search.step_size)
        waveforms = gan.generator(latent)
        symbols = symbols_of(waveforms)
        if done < len(REFITS):
            lock = lock.refit(symbols, REFITS[done])
    errors, best = lock.error(symbols).reshape(count, -1).min(1)
    return waveforms.unflatten(0, (count, -1))[torch.arange(count), best], errors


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

    def by_class(self) -> dict[str, Gan]:
        return {name: cast(Gan, gan) for name, gan in zip(CLASSES, self.gans, strict=True)}

    def reconstruct(self, frames: torch.Tensor, search: Search = ENCODER_ONLY) -> Reconstructions:
        candidates = [(gan, SYMMETRY[name]) for name, gan in self.by_class().items()]
        return reconstruct(candidates, frames, search)

    def errors(self, frames: torch.Tensor, search: Search = ENCODER_ONLY) -> torch.Tensor:
        return self.reconstruct(frames, search).errors

"""Streaming for the methods that perturb fixed blocks of samples, each by itself."""

from abc import abstractmethod

import numpy as np
import torch

from ..phy.waveform import Waveform
from .band_limit import BandLimitedBurst
from .budget import Budget
from .interface import Burst, Defense


def restore_power(clean: torch.Tensor, perturbed: torch.Tensor) -> torch.Tensor:
    """Equation 6: scale each row back to the energy that it had."""
    norm = torch.linalg.vector_norm
    return perturbed * norm(clean, dim=1, keepdim=True) / norm(perturbed, dim=1, keepdim=True)


class BlockDefense(Defense):
    """With `field_conditions` the perturbation stays in band; without, it is as in the paper."""

    block: int  # samples
    field_conditions: bool
    work_size = 8192

    @abstractmethod
    def perturbation(
        self, blocks: torch.Tensor, waveform: Waveform, amplitude: float
    ) -> torch.Tensor:
        """For unit-power rows of up to `block` samples, perturbations of RMS up to `amplitude`."""

    def prepare_thread(self) -> None:
        torch.set_num_threads(1)  # the flowgraph's other blocks need the other cores

    def open(self, waveform: Waveform, budget: Budget) -> Burst:
        burst = _BlockBurst(self, waveform, budget.amplitude())
        return BandLimitedBurst(burst, waveform) if self.field_conditions else burst


class _BlockBurst:
    def __init__(self, defense: BlockDefense, waveform: Waveform, amplitude: float) -> None:
        self._defense, self._waveform, self._amplitude = defense, waveform, amplitude
        self._held = np.empty(0, np.complex64)

    def push(self, samples: np.ndarray) -> np.ndarray:
        held = np.concatenate([self._held, samples])
        whole, self._held = np.split(held, [len(held) - len(held) % self._defense.block])
        return self._defend(whole.reshape(-1, self._defense.block))

    def finish(self) -> np.ndarray:
        return self._defend(self._held[None])

    def _defend(self, blocks: np.ndarray) -> np.ndarray:
        if not blocks.size:
            return blocks.ravel()
        # Double precision, because the square of a float32 level may not fit a float32.
        level = np.sqrt(np.mean(np.abs(blocks.astype(np.complex128)) ** 2, 1, keepdims=True))
        clean = torch.from_numpy((blocks / np.maximum(level, 1e-300)).astype(np.complex64))
        active = torch.from_numpy(level[:, 0] > 0)
        if active.any():
            rows = clean[active]
            perturbation = self._defense.perturbation(rows, self._waveform, self._amplitude)
            if not (perturbation.abs().amax(1) > 0).all():
                raise RuntimeError(
                    f"{self._defense.name} found no perturbation: "
                    "the model's gradient is zero or not finite"
                )
            clean[active] = restore_power(rows, rows + perturbation)
        return (clean.numpy() * level).astype(np.complex64).ravel()

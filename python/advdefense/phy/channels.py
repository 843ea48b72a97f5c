"""Batched, differentiable channels. SNR is per sample: Es/N0 = SNR + 10 log10(sps)."""

import math
from typing import TypeVar

import numpy as np
import torch

Decibels = TypeVar("Decibels", float, np.ndarray, torch.Tensor)


def noise_amplitude(snr_db: Decibels) -> Decibels:
    """The RMS of the complex noise that gives a unit-power signal this SNR."""
    return 10 ** (-snr_db / 20)


def uniform(count: int, low: float, high: float, rng: torch.Generator) -> torch.Tensor:
    """One draw for each of `count` rows, shaped `(count, 1)`."""
    return low + (high - low) * torch.rand(count, 1, generator=rng)


def add_noise(
    signals: torch.Tensor, snr_db: float | torch.Tensor, rng: torch.Generator
) -> torch.Tensor:
    """White Gaussian noise on unit-power complex `signals`."""
    noise = torch.randn(signals.shape, dtype=torch.complex64, generator=rng)
    return signals + (noise * noise_amplitude(torch.as_tensor(snr_db))).to(signals.device)


def offset_carrier(signals: torch.Tensor, max_offset: float, rng: torch.Generator) -> torch.Tensor:
    """A random phase, and a frequency offset up to `max_offset` cycles a sample, for each row."""
    count, length = signals.shape
    ramp = uniform(count, -max_offset, max_offset, rng) * torch.arange(length)
    phase = 2 * math.pi * (uniform(count, 0, 1, rng) + ramp)
    return signals * torch.complex(phase.cos(), phase.sin()).to(signals.device)


def random_windows(
    streams: torch.Tensor, per_stream: int, window: int, rng: torch.Generator
) -> torch.Tensor:
    """`(streams * per_stream, window)` cuts that start anywhere, grouped by stream."""
    count, length = streams.shape
    starts = torch.randint(length - window + 1, (count, per_stream, 1), generator=rng)
    indices = (starts + torch.arange(window)).flatten(1).to(streams.device)
    return streams.gather(1, indices).reshape(-1, window)

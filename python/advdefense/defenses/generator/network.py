"""The generator in torch, on periodic signals of known timing and level.

This is what trains, and the plain reference for the streaming C++ version.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import nn

from ...phy import modem, pulses
from ...phy.waveform import Waveform
from .geometry import CONTEXT, INPUTS, OUTPUTS, PULSE_SPAN, output_limits, pulse_pair


def periodic_signal(bits: np.ndarray, waveform: Waveform) -> torch.Tensor:
    """One period of `bits` `(streams, n)` repeated for ever, a symbol centred on sample 0."""
    length = bits.shape[1] // waveform.modulation.bits_per_symbol * waveform.sps
    margin = pulses.SPAN * waveform.modulation.bits_per_symbol
    samples = modem.modulate(np.pad(bits, ((0, 0), (margin, margin)), "wrap"), waveform)
    start = waveform.first_symbol + pulses.SPAN * waveform.sps
    period = samples[:, start : start + length]
    # FSK's phase need not come back to where it began. A slight frequency offset closes the gap.
    gap = np.angle(samples[:, [start + length]] * period[:, :1].conj())
    closing = np.exp(-1j * gap * np.arange(length) / length).astype(np.complex64)
    return torch.from_numpy(period * closing)


def _responses(taps: Sequence[np.ndarray], like: torch.Tensor) -> torch.Tensor:
    """Centred filters as spectra on the period of `like`, shaped to broadcast over its streams."""
    padded = np.zeros((len(taps), like.shape[-1]), np.float32)
    for row, values in zip(padded, taps, strict=True):
        row[np.arange(len(values)) - len(values) // 2] = values
    return torch.fft.fft(torch.from_numpy(padded).to(like.device))[:, None]


def receive_filter(signals: torch.Tensor, waveforms: Sequence[Waveform]) -> torch.Tensor:
    """Filter periodic `(waveforms, streams, samples)` as each waveform's receiver does."""
    response = _responses([waveform.receive_taps for waveform in waveforms], signals)
    return torch.fft.ifft(torch.fft.fft(signals) * response)


class GeneratorNetwork(nn.Module):
    """One perceptron for each modulation, all run as one batch."""

    def __init__(self, modulations: int, hidden: Sequence[int]) -> None:
        super().__init__()
        widths = (INPUTS, *hidden, OUTPUTS)
        self.matrices = nn.ParameterList(
            torch.randn(modulations, inputs, outputs)
            * (1 if outputs > OUTPUTS else 0.2)
            / inputs**0.5
            for inputs, outputs in pairwise(widths)
        )
        self.biases = nn.ParameterList(torch.zeros(modulations, width) for width in widths[1:])
        self.rolloff_slope = nn.Parameter(torch.randn(modulations, hidden[0]))

    def forward(self, signals: torch.Tensor, waveforms: Sequence[Waveform]) -> torch.Tensor:
        """The perturbation for unit-power periodic `(modulations, streams, samples)`."""
        sps, device = waveforms[0].sps, signals.device
        halves = receive_filter(signals, waveforms)[..., :: sps // 2]
        wrapped = torch.cat([halves[..., -2 * CONTEXT :], halves, halves[..., : 2 * CONTEXT]], -1)
        direction = torch.sgn(halves[..., ::2, None])
        context = wrapped.unfold(-1, 4 * CONTEXT + 1, 2) * direction.conj()
        features = torch.cat([context.real, context.imag], -1).flatten(1, 2)

        rolloffs = torch.tensor([[waveform.rolloff] for waveform in waveforms], device=device)
        biases = [self.biases[0] + rolloffs * self.rolloff_slope, *list(self.biases)[1:]]
        for layer, (matrix, bias) in enumerate(zip(self.matrices, biases, strict=True)):
            features = torch.baddbmm(bias[:, None], features.relu() if layer else features, matrix)
        limits = np.stack([output_limits(waveform.modulation) for waveform in waveforms])
        bounded = torch.from_numpy(limits).to(device)[:, None] * features / (1 + features**2).sqrt()
        weights = torch.view_as_complex(bounded.reshape(*direction.shape[:3], 2, 2)) * direction

        times = pulses.symbol_times(sps, PULSE_SPAN)
        pairs = [pulse_pair(waveform, times) for waveform in waveforms]
        # Repeating a spectrum `sps` times puts zeros between the weights.
        spectrum = sum(
            torch.fft.fft(weights[..., pulse]).repeat(1, 1, sps)
            * _responses([pair[pulse] for pair in pairs], signals)
            for pulse in range(2)
        )
        return torch.fft.ifft(spectrum)

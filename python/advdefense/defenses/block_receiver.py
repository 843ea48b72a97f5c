"""The intended receiver as a transmitter can simulate it: one block at a time, from samples alone.

The perturber is told no bits, timing or gain. Its input is noiseless, so it reads them from there.
"""

import numpy as np
import torch

from ..phy import fast_decoding
from ..phy.codes import pack
from ..phy.pulses import SPAN
from ..phy.waveform import Waveform

_NEIGHBOURS = 2  # symbols on either side of a block that its perturbation still disturbs
MARGIN_SYMBOLS = _NEIGHBOURS + SPAN // 2 + 1


class BlockReceiver:
    """Synchronised to each of the `clean` rows: blocks between margins of `MARGIN_SYMBOLS`."""

    def __init__(self, clean: torch.Tensor, waveform: Waveform) -> None:
        self.waveform, self.modulation, sps = waveform, waveform.modulation, waveform.sps
        self.margin = MARGIN_SYMBOLS * sps
        self.block = clean.shape[1] - 2 * self.margin

        taps = waveform.receive_taps
        centred = np.roll(np.pad(taps, (0, clean.shape[1] - len(taps))), -(len(taps) // 2))
        self._response = torch.from_numpy(np.fft.fft(centred).real.astype(np.float32))
        symbols = torch.arange(-_NEIGHBOURS, -(-self.block // sps) + _NEIGHBOURS)
        centres = self.margin + torch.arange(sps)[:, None] + sps * symbols
        half = waveform.detector_lag // 2
        # The filter outputs that the detector reads, by [timing, input, symbol].
        offsets = [half, half - waveform.detector_lag] if self.modulation.is_fsk else [0]
        self._instants = centres[:, None] + torch.tensor(offsets)[:, None]

        candidates = self.detect(self.sample(clean))
        fit = self._fit_fsk if self.modulation.is_fsk else self._fit_constellation
        self.timing, self.gain = fit(candidates)
        self.sent_bits = fast_decoding.slice_symbols(self.symbols(clean).numpy(), self.modulation)

    def sample(self, rows: torch.Tensor) -> torch.Tensor:
        """The linear part: the detector's inputs `(rows, timings, inputs, symbols)`."""
        return torch.fft.ifft(torch.fft.fft(rows) * self._response)[:, self._instants]

    def detect(self, inputs: torch.Tensor) -> torch.Tensor:
        """`modem.detect` on `(..., inputs, symbols)`, before the gain is taken out."""
        first, last = inputs[..., 0, :], inputs[..., -1, :]
        return -1j * first * last.conj() if self.modulation.is_fsk else first

    def symbols(self, rows: torch.Tensor) -> torch.Tensor:
        """Differentiable soft symbols of what became of each clean row."""
        inputs = self.sample(rows)[torch.arange(len(rows)), self.timing]
        return self.detect(inputs) / self.gain[:, None]

    def _fit_fsk(self, candidates: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        opening, timing = candidates.real.abs().mean(2).max(1)
        return timing, opening.clamp_min(1e-6)

    def _fit_constellation(self, candidates: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The strongest symbol is one of the points, so try each of them at each timing."""
        points = torch.tensor(self.modulation.points, dtype=torch.complex64)
        strongest = candidates.gather(2, candidates.abs().argmax(2, keepdim=True))
        gains = torch.where(strongest == 0, 1, strongest) / points  # [row, timing, point]
        scaled = candidates[:, :, None] * gains.reciprocal()[..., None]
        bits = fast_decoding.slice_symbols(scaled.numpy(), self.modulation)
        nearest = points[pack(bits, self.modulation.bits_per_symbol)]
        error, signal = (
            torch.view_as_real(part).square().sum((3, 4)) for part in (scaled - nearest, scaled)
        )
        # Of the rotations that fit equally well, the smallest wins.
        misfit = error / (signal + 1e-30) + 1e-4 * gains.angle().abs()
        best, rows = misfit.flatten(1).argmin(1), torch.arange(len(candidates))
        return best // len(points), gains.flatten(1)[rows, best]

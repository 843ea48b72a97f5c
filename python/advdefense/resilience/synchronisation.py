"""Takes frames to symbols blindly, so that a generator need not model the channel.

Frequencies are in cycles a symbol. Gradients flow through all but the choice of an FFT bin.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch

from ..phy import pulses
from .frames import FRAME, ROLLOFF, SPS, SYMBOLS

ORDERS = (2, 4, 8)  # the rotational symmetries that a carrier is sought for
REFITS = (False, True, True)  # of a lock to a class's symbols: whether each has feedback
EDGE = 3  # symbols at each end of a frame whose pulses are cut short
_MAX_SHIFT = 32  # FFT bins that the carrier may be off: 0.031 cycles a sample
_BAND_WEIGHT = 8  # how much the power within the band counts beside its edges
_TAPS = 9  # of the equaliser, half a symbol apart
_RIDGE = 0.02  # keeps the equaliser from fitting noise
_BLIND_ROUNDS = 6
_LINE_BINS = 8 * SYMBOLS

_BINS = torch.fft.fftfreq(2 * SYMBOLS, 1 / (2 * SYMBOLS)).long()  # of two samples a symbol
_TIMES = torch.arange(SYMBOLS) - (SYMBOLS - 1) / 2
_INNER = (_TIMES.abs() < SYMBOLS / 2 - EDGE).float()


def _matched_response() -> torch.Tensor:
    """The matched filter's real gain in each of a frame's FFT bins."""
    pulse = pulses.root_raised_cosine(torch.fft.fftfreq(FRAME, 1 / SYMBOLS).numpy(), ROLLOFF)
    return torch.fft.fft(torch.from_numpy(pulse)).real.float() / SPS


_MATCHED = _matched_response()
_SHIFTS = torch.arange(-_MAX_SHIFT, _MAX_SHIFT + 1)
# For each shift of the carrier, in cycles a symbol from it: (FRAME, shifts).
_DISTANCES = (torch.fft.fftfreq(FRAME, 1 / SPS)[:, None] - _SHIFTS / SYMBOLS).abs()
_IN_BAND = ((0.7 - _DISTANCES) / 0.1).clamp(0, 1)
_IN_ROLLOFF = (1 - (_DISTANCES / 0.2).square()).clamp_min(0).to(torch.complex64)


def phasor(angle: torch.Tensor) -> torch.Tensor:
    return torch.complex(angle.cos(), angle.sin())


def power(values: torch.Tensor) -> torch.Tensor:
    return values.real.square() + values.imag.square()


def inner_mean(values: torch.Tensor) -> torch.Tensor:
    """The mean over the last axis, which is symbols, less the frame's edges."""
    return values[..., EDGE:-EDGE].mean(-1)


def _inverse_level(symbols: torch.Tensor) -> torch.Tensor:
    return (inner_mean(power(symbols))[:, None] + 1e-12).rsqrt()


def symbols_of(waveforms: torch.Tensor) -> torch.Tensor:
    """The matched filter's output for frames that have a symbol centred on sample 0."""
    spectrum = torch.fft.fft(waveforms) * _MATCHED
    return torch.fft.ifft(spectrum.unflatten(1, (SPS, SYMBOLS)).mean(1))


def _carrier_bin(spectrum: torch.Tensor) -> torch.Tensor:
    """The two band edges carry the same data, which marks the centre even in a fade."""
    edges = spectrum.roll(-SYMBOLS // 2, 1) * spectrum.roll(SYMBOLS // 2, 1).conj()
    in_band = power(spectrum) @ _IN_BAND
    score = (
        power(edges @ _IN_ROLLOFF)
        * (in_band / (in_band.amax(1, keepdim=True) + 1e-12)) ** _BAND_WEIGHT
    )
    return _SHIFTS[score.argmax(1)]


def _half_symbol_samples(frames: torch.Tensor) -> torch.Tensor:
    """Centred, matched-filtered and timed: `(count, 2 * SYMBOLS)`, with symbols on even samples."""
    spectrum = torch.fft.fft(frames)
    shift = _carrier_bin(spectrum.detach())
    band = spectrum.gather(1, (shift[:, None] + _BINS) % FRAME) * _MATCHED[_BINS]
    # Oerder and Meyr's symbol-rate line, taken between the two band edges.
    line = (band[:, :SYMBOLS] * band[:, SYMBOLS:].conj()).sum(1, keepdim=True)
    samples = torch.fft.ifft(band * phasor(-(line + 1e-12).angle() * _BINS / SYMBOLS))
    return samples * _inverse_level(samples[:, ::2])


def _solver(taps: torch.Tensor) -> torch.Tensor:
    """`(count, SYMBOLS, taps)`: takes a wanted output to the least-squares weights of `taps`."""
    adjoint = (taps * _INNER).mH
    gram = taps @ adjoint + _RIDGE * SYMBOLS * torch.eye(taps.shape[1])
    return adjoint @ torch.linalg.inv(gram)


def _equalise(wanted: torch.Tensor, solver: torch.Tensor, taps: torch.Tensor) -> torch.Tensor:
    symbols = ((wanted[:, None] @ solver) @ taps)[:, 0]
    return symbols * _inverse_level(symbols)


@dataclass(frozen=True)
class Lock:
    """Symbol estimates, and the samples and carrier that they came from."""

    taps: torch.Tensor  # (rows, _TAPS, SYMBOLS): what each tap of the equaliser holds
    carrier: torch.Tensor  # (rows, SYMBOLS), of magnitude 1
    symbols: torch.Tensor  # (rows, SYMBOLS), at unit power, with the carrier removed

    def with_carrier(self, order: int) -> "Lock":
        """Remove the carrier that makes the mean `order`th power of the symbols positive."""
        # QAM16 shows its fourfold symmetry mostly in its corners.
        weight = power(self.symbols) ** (2 if order == 4 else 1) * _INNER
        raised = weight * phasor(order * (self.symbols + 1e-12).angle())
        spectrum = power(torch.fft.fft(raised.detach(), _LINE_BINS))
        ramp = 2 * math.pi * torch.fft.fftfreq(_LINE_BINS)[spectrum.argmax(1), None] * _TIMES
        phase = ((raised * phasor(-ramp)).sum(1, keepdim=True) + 1e-12).angle()
        return self.turned((ramp + phase) / order)

    def turned(self, angle: torch.Tensor) -> "Lock":
        turn = phasor(angle)
        return replace(self, carrier=self.carrier * turn, symbols=self.symbols * turn.conj())

    def refit(self, sent: torch.Tensor, feedback: bool) -> "Lock":
        """Move the carrier and equaliser to the least-squares fit to the symbols `sent`.

        With `feedback` each symbol's neighbours are subtracted too, which crosses a deep fade
        without raising the noise.
        """
        error = (self.symbols * sent.conj()).imag
        slope = inner_mean(error * _TIMES) / inner_mean(_TIMES.square())
        carrier = self.carrier * phasor(slope[:, None] * _TIMES)
        wanted, taps = sent * carrier, self.taps
        if feedback:
            taps = torch.cat([taps, torch.stack([wanted.roll(1, 1), wanted.roll(-1, 1)], 1)], 1)
        return Lock(self.taps, carrier, _equalise(wanted, _solver(taps), taps) * carrier.conj())

    def error(self, sent: torch.Tensor) -> torch.Tensor:
        """The mean squared error, against the part of `sent` that its neighbours do not foretell.

        Otherwise feedback could lock onto a run of like symbols that it makes up itself.
        """
        energy = inner_mean(power(sent)) + 1e-12
        likeness = power(inner_mean(sent * sent.roll(1, 1).conj()) / energy)
        return (
            inner_mean(power(self.symbols - sent)) * (1 + likeness) / (1 - likeness).clamp_min(1e-3)
        )


def interleave(locks: Sequence[Lock]) -> Lock:
    """One lock whose rows come from each of `locks` in turn."""
    fields = zip(*(vars(lock).values() for lock in locks), strict=True)
    return Lock(*(torch.stack(field, 1).flatten(0, 1) for field in fields))


def acquire(frames: torch.Tensor) -> dict[int, Lock]:
    """A lock on unit-power `frames` for each of `ORDERS`. It may have several rows a frame."""
    samples = _half_symbol_samples(frames)
    lags = range(-(_TAPS // 2), _TAPS // 2 + 1)
    taps = torch.stack([samples.roll(lag, 1)[:, ::2] for lag in lags], 1)
    symbols, solver = samples[:, ::2], _solver(taps)
    raw = Lock(taps, torch.ones_like(symbols), symbols)
    for _ in range(_BLIND_ROUNDS):
        symbols = _equalise(symbols * (power(symbols) + 1e-4).rsqrt(), solver, taps)
    equalised = replace(raw, symbols=symbols)
    fourfold = equalised.with_carrier(4)
    # Equalising for a constant modulus can merge two real symbols into a complex one. So BPSK
    # starts without it, and also from the real part of such a merger, which a fade may force.
    twofold = interleave([raw.with_carrier(2), fourfold.turned(torch.tensor(math.pi / 4))])
    return {2: twofold, 4: fourfold, 8: equalised.with_carrier(8)}

"""Differentiable measures of what a perturbation costs the legitimate link."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, singledispatch

import numpy as np
import torch
from scipy.optimize import brentq

from ...phy import modem
from ...phy.modulations import Modulation
from ...phy.synchronisation import timing_line
from ...phy.waveform import ContinuousPhase, Waveform
from .geometry import CONTEXT
from .network import periodic_signal, receive_filter

# Where the link cost is taken: near the BER that the rate 2/3 code turns into 1e-4. Given
# independent errors at this rate, it leaves 3e-5 (measured on 6 million bits).
_RAW_BER = 0.008
# How fast the log of that BER falls for each dB. For Q(x) = 0.008, x is 2.41, and the slope is
# x * pdf(x) / Q(x) * ln(10) / 20.
_BER_SLOPE = 0.75
# By which this estimate falls under the cost that the scorecard measures in a flowgraph.
_SHORTFALL_DB = {"GFSK": 0.2, "PAM4": 0.45}
# Taps on each side, up to all that the network sees. Given one length, it learns echoes that
# spare that equaliser and harm the others.
_EQUALISER_REACHES = (2, 5, 8, 12, 2 * CONTEXT + 2)
_RICE_FLOOR = 0.3  # fitted, so that the FSK estimate matches exp(-Eb / 2 N0) / 2 for two tones

# The rest are design choices, not derived values; the shipped generator was trained with them.
# So are the weights in the penalties, which only set how hard each limit pushes back.
_TIMING_LINE_KEPT = 0.5  # a timing loop's gain goes as the line, so it settles half as fast
# Over the clean signal's peak. FSK needs more room: a constant envelope has no peaks to hide under.
_LINEAR_PEAK_RISE_DB, _FSK_PEAK_RISE_DB = 1.4, 3.35
_LOWEST_ENVELOPE = 0.4  # of the clean one; a discriminator's noise grows as its inverse
_FREQUENCY_TOLERANCE = 1.0  # deviations; a larger error turns the frequency's sign round
_EYE_KEPT = 0.5  # of the clean eye, so that no symbol loses more than 6 dB

_Reception = tuple[torch.Tensor, float | torch.Tensor]  # symbols, and the noise's RMS


@dataclass(frozen=True)
class Period:
    """Periodic streams `(streams, samples)` as sent, and after the receive filter."""

    sent: torch.Tensor
    filtered: torch.Tensor


def extra_snr_db(
    signal: Period, bits: np.ndarray, waveform: Waveform, at_db: float
) -> torch.Tensor:
    """The link cost in dB, linearised around a cost of `at_db`."""
    noise = _threshold_noise(waveform.modulation, waveform.sps) * 10 ** (-at_db / 20)
    ber = _raw_ber(waveform, signal.filtered, bits, noise)
    shortfall = _SHORTFALL_DB.get(waveform.modulation.name, 0.0)
    return at_db + torch.log(ber / _RAW_BER + 1e-3) / _BER_SLOPE + shortfall


@singledispatch
def receiver_damage(
    waveform: Waveform, signal: Period, clean: Period
) -> tuple[torch.Tensor, torch.Tensor]:
    """What the perturbation does to amplifiers and stock receivers, beyond the link cost.

    It gives a penalty, and by how much the timing line falls short of the part that must be kept.
    That line, at the symbol rate in the filter's squared output, is what timing loops lock to.
    """
    spectra = torch.fft.fft(torch.stack([signal.filtered, clean.filtered]), norm="forward")
    after, before = timing_line(spectra, signal.sent.shape[1] // waveform.sps).mean(1)
    # The clean signal's own line is rolloff / 8 on average, so this is 1 for it.
    line = 1 + (after - before) / (waveform.rolloff / 8)
    penalty = _peak_penalty(signal, clean, _LINEAR_PEAK_RISE_DB) + line.imag.square()
    return penalty, _TIMING_LINE_KEPT - line.real


def _peak_penalty(signal: Period, clean: Period, rise_db: float) -> torch.Tensor:
    """For the mean power above a ceiling, which is `rise_db` over the clean 99.9th percentile."""
    ceiling = torch.quantile(clean.sent.abs().square(), 0.999) * 10 ** (rise_db / 10)
    return 300 * (signal.sent.abs().square() / ceiling - 1).relu().mean()


@receiver_damage.register
def _discriminator_damage(
    waveform: ContinuousPhase, signal: Period, clean: Period
) -> tuple[torch.Tensor, torch.Tensor]:
    """A plain discriminator, such as the stock gfsk_demod, uses no timing line.

    It needs an envelope clear of zero, an open eye, and zero crossings that stay in place.
    """
    sps = waveform.sps
    nominal = math.pi * waveform.modulation.fsk_index / sps  # radians a sample

    def frequency(samples: torch.Tensor) -> torch.Tensor:
        step = samples.roll(-1, 1) * samples.roll(1, 1).conj()
        return step.imag / (step.abs() + 0.01) / (2 * nominal)

    before, after = frequency(clean.sent), frequency(signal.sent)
    dips = (_LOWEST_ENVELOPE - signal.sent.abs()).relu().square().mean()
    excursions = ((after - before).abs() - _FREQUENCY_TOLERANCE).relu().mean()
    centres = before[:, ::sps]
    closure = (_EYE_KEPT * centres.abs() - after[:, ::sps] * centres.sign()).relu().mean()
    lateness = (after * (before.roll(-sps, 1) - before.roll(sps, 1)))[:, ::sps].mean()
    penalty = 100 * dips + excursions + 10 * closure + 5 * lateness.square()
    return penalty + _peak_penalty(signal, clean, _FSK_PEAK_RISE_DB), torch.zeros_like(penalty)


@singledispatch
def _raw_ber(
    waveform: Waveform, filtered: torch.Tensor, bits: np.ndarray, noise: float
) -> torch.Tensor:
    """The expected BER before decoding, with noise of this RMS after the receive filter."""
    sent = torch.from_numpy(modem.map_bits(bits, waveform.modulation)).to(filtered.device)
    # An equaliser lowers the squared error, and can turn a harmless perturbation into a harmful
    # one as it does so. So the worst of the receivers with and without one counts.
    values = modem.pack(bits, waveform.modulation.bits_per_symbol)
    receivers: list[_Reception] = [(filtered[:, :: waveform.sps], noise)]
    receivers += _equalised(filtered, sent, waveform, noise)

    def ber(receiver: _Reception) -> torch.Tensor:
        return _linear_ber(receiver[0], sent, values, waveform.modulation, receiver[1])

    with torch.no_grad():
        worst = max(receivers, key=lambda receiver: float(ber(receiver)))
    return ber(worst)


def _linear_ber(
    symbols: torch.Tensor,
    sent: torch.Tensor,
    values: np.ndarray,
    modulation: Modulation,
    noise: float | torch.Tensor,
) -> torch.Tensor:
    gain = (symbols * sent.conj()).real.mean() / sent.abs().square().mean()
    steps, is_neighbour = (torch.from_numpy(table[values]) for table in modulation.neighbours)
    steps, is_neighbour = steps.to(sent), is_neighbour.to(sent.device)
    toward = ((symbols - gain * sent)[..., None] * steps.sgn().conj()).real
    crossings = torch.erfc((gain * steps.abs() / 2 - toward) / noise) / 2 * is_neighbour
    return crossings.sum(-1).mean() / modulation.bits_per_symbol


def _equalised(
    filtered: torch.Tensor, sent: torch.Tensor, waveform: Waveform, noise: float
) -> Iterator[_Reception]:
    """What comes out of MMSE equalisers with two taps a symbol."""
    halves, longest = filtered[:, :: waveform.sps // 2], max(_EQUALISER_REACHES)
    wrapped = torch.cat([halves[:, -longest:], halves, halves[:, :longest]], 1)
    taps = wrapped.unfold(1, 2 * longest + 1, 2).flatten(0, 1)
    lags = np.arange(2 * longest + 1) * waveform.sps // 2
    covariance = _noise_correlation(waveform, np.abs(lags - lags[:, None]))
    covariance += 0.01 * np.eye(len(lags))
    noise_gram = noise**2 * torch.from_numpy(covariance).to(taps)
    gram = taps.mH @ taps / len(taps) + noise_gram
    correlation = taps.mH @ sent.flatten() / len(taps)
    for reach in _EQUALISER_REACHES:
        used = slice(longest - reach, longest + reach + 1)
        weights = torch.linalg.solve(gram[used, used], correlation[used])
        weights = torch.nn.functional.pad(weights, (longest - reach, longest - reach))
        rms = (weights.conj() @ noise_gram @ weights).real.sqrt()
        yield (taps @ weights).reshape(sent.shape), rms


@_raw_ber.register
def _fsk_ber(
    waveform: ContinuousPhase, filtered: torch.Tensor, bits: np.ndarray, noise: float
) -> torch.Tensor:
    """The detector picks the larger of two envelopes, which are taken to be Gaussian."""
    signs = torch.from_numpy(modem.map_bits(bits, waveform.modulation)).real.to(filtered.device)
    lag, sps = waveform.detector_lag, waveform.sps
    late = filtered.roll(-(lag // 2), 1)
    late, early = late[:, ::sps], late.roll(lag, 1)[:, ::sps]
    # The sum and the difference have independent noise; these scales give each variance 1/2.
    correlation = float(_noise_correlation(waveform, np.array(lag)))
    total = (late + early) / (2 * noise * math.sqrt(1 + correlation))
    turn = -1j * signs * (late - early) / (2 * noise * math.sqrt(1 - correlation))
    right, wrong = (
        (side.abs().square() + _RICE_FLOOR).sqrt() for side in (total + turn, total - turn)
    )
    return torch.erfc((right - wrong) / math.sqrt(2)).mean() / 2


def _noise_correlation(waveform: Waveform, lags: np.ndarray) -> np.ndarray:
    """Of white noise behind the receive filter, `lags` samples apart."""
    taps = waveform.receive_taps
    return np.correlate(np.pad(taps, (0, int(lags.max()))), taps)[lags] / np.sum(taps**2)


@lru_cache
def _threshold_noise(modulation: Modulation, sps: int) -> float:
    waveform = Waveform(modulation, sps)
    bits = np.random.default_rng(0).integers(0, 2, (1, 4096 * modulation.bits_per_symbol))
    filtered = receive_filter(periodic_signal(bits, waveform)[None], [waveform])[0]
    return brentq(lambda rms: float(_raw_ber(waveform, filtered, bits, rms)) - _RAW_BER, 0.01, 2)

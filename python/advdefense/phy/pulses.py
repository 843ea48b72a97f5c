"""Pulse shapes and filters. Times are in symbols and frequencies in cycles a symbol."""

import numpy as np

SPAN = 10  # symbols, as in Hameed, György and Gündüz
SINC_REACH = 8  # samples on each side of an interpolated one
_GAUSSIAN_SPAN = 4  # symbols, as in the stock gfsk_mod


def symbol_times(sps: int, span: int = SPAN) -> np.ndarray:
    """The times of the `span * sps + 1` taps of a centred filter."""
    return np.arange(span * sps + 1) / sps - span / 2


def interpolate(symbols: np.ndarray, taps: np.ndarray, sps: int) -> np.ndarray:
    """The sum of one pulse of `taps` for each symbol on the last axis, less the last tails."""
    from scipy.signal import upfirdn  # slow to load, and the command's help needs this module

    return upfirdn(taps, symbols, sps)[..., : symbols.shape[-1] * sps]


def root_raised_cosine(times: np.ndarray, rolloff: float) -> np.ndarray:
    """The unit-energy root-raised-cosine pulse, in a form that has no singular points."""
    quarter = np.pi / 4
    return (1 - rolloff) * np.sinc((1 - rolloff) * times) + rolloff * (
        np.sinc(rolloff * times + 0.25) * np.cos(np.pi * times + quarter)
        + np.sinc(rolloff * times - 0.25) * np.cos(np.pi * times - quarter)
    )


def low_pass(times: np.ndarray, cutoff: float, span: int = SPAN, beta: float = 5.0) -> np.ndarray:
    """A Kaiser-windowed sinc of unit area that is 6 dB down at `cutoff`."""
    return 2 * cutoff * np.sinc(2 * cutoff * times) * kaiser(times, span, beta)


def kaiser(times: np.ndarray, span: int, beta: float) -> np.ndarray:
    """The Kaiser window at any times, zero outside `span`."""
    inside = 1 - (2 * times / span) ** 2
    return np.where(inside >= 0, np.i0(beta * np.sqrt(np.abs(inside))) / np.i0(beta), 0.0)


def frequency_pulse(sps: int, gaussian_bt: float) -> np.ndarray:
    """The FSK frequency pulse, summing to `sps`: rectangular, then Gaussian if BT is not 0."""
    if gaussian_bt == 0:
        return np.ones(sps)
    times = symbol_times(sps, _GAUSSIAN_SPAN)[1:]
    gaussian = np.exp(-2 * (np.pi * gaussian_bt * times) ** 2 / np.log(2))
    return np.convolve(gaussian / gaussian.sum(), np.ones(sps))


def interpolating_taps(offsets: np.ndarray) -> np.ndarray:
    """The weights of samples at these `offsets` from a place between them: a windowed sinc."""
    return np.sinc(offsets) * np.cos(np.pi / 2 * offsets / (SINC_REACH + 1)) ** 2


def advanced(values: np.ndarray, samples: float) -> np.ndarray:
    """Less a fractional number of `samples` at the start, by band-limited interpolation."""
    whole, fraction = divmod(samples, 1)
    taps = interpolating_taps(np.arange(-SINC_REACH, SINC_REACH + 1) + fraction)
    return np.convolve(values, taps.astype(np.float32))[SINC_REACH + int(whole) : -SINC_REACH]

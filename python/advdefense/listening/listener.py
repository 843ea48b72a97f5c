"""The synchronising listener: it recovers the symbols blindly, and sees which alphabet they fit."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.ndimage import uniform_filter1d
from scipy.signal import welch

from ..phy.synchronisation import BlindSynchroniser
from .alphabets import (
    HALF_PI_BPSK,
    Fit,
    alphabet_named,
    fit_alphabet,
    fit_alphabets,
    follow_tone,
    kurtosis,
    levelled,
)
from .lines import CERTAIN, Line, keying_rates
from .spectrum import TINY, Spectrum, between, power_of, turn

WIDE_FSK = "2FSK"  # binary, with an index beyond any of ours
_SPS = 4
_ROLLOFF = 0.35  # the middle of what links use; the equaliser makes up the difference
_EQUALISER_TAPS = (13, 37)  # half a symbol apart: for a short burst, and at most
_FEWEST_SYMBOLS = 16
_LONG = 1500  # symbols
_TWINS = {"QPSK": "PI4QPSK", "PI4QPSK": "QPSK"}
# The kurtosis of the envelope, less the noise's share. It is under 1.04 for FSK behind our filter,
# and over 1.08 for OQPSK, the steadiest linear modulation, at any roll-off up to 0.5.
CONSTANT_ENVELOPE = 1.06
_EXPECTED = CERTAIN / 2  # the strength credited to a rate that there is reason to expect
_GOOD_FSK = 0.3  # nats a symbol; Gaussian noise scores -0.2


@dataclass(frozen=True)
class Hearing:
    """The symbol rate that explains a signal best, and the fits at that rate, best first."""

    rate: float
    fits: list[Fit]
    strength: float  # of the line at this rate
    kurtosis: float = 1.0  # of the symbols, or for FSK of the envelope
    is_real: bool = False  # the symbols lie on a line
    equaliser: np.ndarray | None = None  # taps, if the channel needed one
    is_fsk: bool = False

    @property
    def is_keyed(self) -> bool:
        return self.strength > CERTAIN

    @property
    def is_good(self) -> bool:
        """Whether the best fit is beyond chance, which gives about 10 nats at any one rate."""
        score, symbols = self.fits[0].score, self.fits[0].symbols
        if self.is_fsk:
            score -= _GOOD_FSK
        elif not self.is_keyed:
            # A weak tone, or noise on I alone, beats circular noise too, and has no symbols.
            score += np.log(max(1 - abs(np.mean(symbols**2)) ** 2, 1e-3)) / 2
            score += 2 * np.log(max(1 - abs(symbols.mean()) ** 2, 1e-3))
        return score > 0.04 + (14 if self.strength >= _EXPECTED else 45) / len(symbols)


def listen(
    samples: np.ndarray,
    width: float,
    reach: float,
    noise: float,
    rate: float | None = None,
    guess: float | None = None,
) -> Hearing | None:
    """Synchronise to a centred signal, or return None if it shows no symbol rate.

    Parameters:
        samples: At 8 or more samples to the width.
        width: Of the signal's core.
        reach: From its centre to the end of its skirts.
        noise: The noise's density.
        rate: The symbol rate, if it is known.
        guess: A rate to try if no line gives one, as in a short burst.
    """
    spectrum = Spectrum(samples)
    rates = keying_rates(spectrum, width, reach)
    if rate:
        rates = {kind: [_nearest(lines, rate)] for kind, lines in rates.items()}
    elif guess and 0.6 < guess / width < 1.5:
        # At under 0.7 of the width, what fits as OQPSK is GMSK at twice the rate.
        for kind in ("linear", "fsk", "offset") if guess > 0.7 * width else ("linear", "fsk"):
            rates[kind] = [*rates[kind][:2], Line(guess, _EXPECTED)]
    envelope = _envelope_kurtosis(spectrum, reach, noise)

    def usable(kind: str, count: int) -> list[Line]:
        """Any modulation shows its line in a long burst, so there a doubtful one is not tried."""
        return [
            line
            for line in rates[kind][:count]
            if (symbols := line.frequency * len(samples)) >= _FEWEST_SYMBOLS
            and (rate or line.strength > CERTAIN or symbols < _LONG or kind == "fsk")
        ]

    def best_of(hearings: list[Hearing]) -> Hearing | None:
        good = [hearing for hearing in hearings if hearing.is_good]
        return max(good, key=lambda hearing: hearing.fits[0].score, default=None)

    def as_fsk() -> Hearing | None:
        fsk = best_of([_hear_fsk(spectrum, line, reach) for line in usable("fsk", 4)])
        return fsk and replace(
            fsk if rate else _fundamental(spectrum, fsk, reach), kurtosis=envelope
        )

    if envelope < CONSTANT_ENVELOPE and (fsk := as_fsk()):
        return fsk

    heard = []
    for line in usable("linear", 3):
        heard.append(_hear_linear(spectrum, line))
        if heard[-1].is_good and heard[-1].is_keyed:
            break
    if envelope < 1.5:
        heard += [_hear_offset(spectrum, line) for line in usable("offset", 1)]
    if envelope < CONSTANT_ENVELOPE:  # FM or a chirp lies on a circle too, but at no set phases
        heard = [h for h in heard if h.fits[0].score > 0.7 and h.fits[0].name != "16PSK"]
        heard = [hearing for hearing in heard if hearing.fits[0].carrier is not None]
    best = best_of(heard)
    # FSK that a filter or a defence has given an envelope may still be the better fit. Through a
    # matched filter, FSK of index 1/2 is BPSK that turns by a quarter each symbol. FSK of index 1
    # is BPSK plus two steady tones, which an equaliser would hide from the fit and from the model.
    fit = best.fits[0] if best else None
    score = fit.score if fit and fit.name != HALF_PI_BPSK and fit.carrier is not None else 0.0
    if best and score and envelope < 1.5 and _has_two_tones(spectrum, best.rate):
        score = 0.0
    may_be_fsk = CONSTANT_ENVELOPE <= envelope < 1.5 and score < 1.5
    if may_be_fsk and (fsk := as_fsk()) and fsk.fits[0].score > 2 * score:
        return fsk
    return best or next((hearing for hearing in heard if hearing.is_keyed or rate), None)


def _nearest(lines: list[Line], rate: float) -> Line:
    """The line at a stated rate, which two clocks may put 0.1% away, or else that rate itself."""
    near = (line for line in lines if abs(line.frequency / rate - 1) < 1e-3)
    return next((line for line in near if line.strength > CERTAIN), Line(rate, _EXPECTED))


def _envelope_kurtosis(spectrum: Spectrum, reach: float, noise: float) -> float:
    samples, _ = spectrum.tune(0, 4 * reach, between(-1.3 * reach, 1.3 * reach))
    share = max(1 - noise * 2.45 * reach / (power_of(samples).mean() + TINY), 0.3)
    trim = len(samples) // 32
    return 2 - (2 - kurtosis(levelled(samples[trim : len(samples) - trim], 256))) / share**2


def _resampled(spectrum: Spectrum, rate: float, centre: float = 0.0) -> np.ndarray:
    """Whole symbols at exactly `_SPS` samples each, about a `centre` in cycles a symbol."""
    samples, true_rate = spectrum.tune(centre * rate, 8 * rate, between(-0.8 * rate, 0.8 * rate))
    sps = true_rate / rate
    times = np.arange(int(len(samples) / sps) * _SPS) * sps / _SPS
    return np.interp(times, np.arange(len(samples)), samples).astype(np.complex64)


def _has_two_tones(spectrum: Spectrum, rate: float) -> bool:
    """Whether two lines, a symbol rate apart, each hold a tenth of the power. Data gives 2%."""
    samples, symbols = _resampled(spectrum, rate), 64  # so many bins make one symbol rate
    if len(samples) < 2 * symbols * _SPS:
        return False
    _, power = welch(samples, nperseg=symbols * _SPS, detrend=False, return_onesided=False)
    lines = 3 * uniform_filter1d(power, 3, mode="wrap")
    return bool(np.minimum(lines, np.roll(lines, symbols)).max() > 0.1 * power.sum())


def _timed(spectrum: Spectrum, rate: float, centre: float) -> np.ndarray:
    """Two samples a symbol behind the matched filter, of which the even ones are on time."""
    row = torch.from_numpy(_resampled(spectrum, rate, centre))[None]
    synchroniser = BlindSynchroniser(row.shape[1] // _SPS, _SPS, _ROLLOFF)
    halves, _ = synchroniser.synchronise(row / row.abs().max(), find_carrier=False)
    return levelled(halves[0].numpy(), 1024)


def _true_centre(spectrum: Spectrum, rate: float, fit: Fit) -> float:
    """The carrier, in cycles a symbol, if it is so far off that the matched filter should move."""
    if fit.carrier is None:
        return 0.0
    centre = float(fit.carrier[-1] - fit.carrier[0]) / len(fit.carrier)
    if abs(centre) < 0.02:
        return 0.0
    if fit.name not in _TWINS or abs(centre) < 0.035:
        return centre
    # Each twin is the other, an eighth of a cycle a symbol away. Only the filter's fit can tell.
    centres = {fit.name: centre, _TWINS[fit.name]: centre - np.sign(centre) / 8}
    scores = {
        name: fit_alphabet(levelled(_timed(spectrum, rate, at)[::2]), alphabet_named(name)).score
        for name, at in centres.items()
    }
    scores["QPSK"] += 0.15  # it is far the commoner, so it wins when an echo blurs the test
    return centres[max(scores, key=scores.__getitem__)]


def _hear_linear(spectrum: Spectrum, line: Line, centre: float = 0.0) -> Hearing:
    halves = _timed(spectrum, line.frequency, centre)
    symbols = levelled(halves[::2])
    spread = kurtosis(symbols)
    fits, taps = fit_alphabets(symbols), None
    if not centre and (better_centre := _true_centre(spectrum, line.frequency, fits[0])):
        return _hear_linear(spectrum, line, better_centre)
    count = int(np.clip(len(symbols) // 100, *_EQUALISER_TAPS)) | 1
    if len(symbols) > 10 * count and spread < 1.9:
        equalised, found = _equalise(halves, count)
        # Each free tap lowers the spread a little by chance.
        if kurtosis(equalised) - 1 < (spread - 1) * (0.97 - 3 * count / len(symbols)):
            better = fit_alphabets(equalised)
            gain = better[0].score - fits[0].score
            if gain > 0.1:
                # The model gets the equaliser only if it takes away half of the error or more.
                fits, taps = better, found if gain > np.log(2) else None
    if fits[0].carrier is not None:
        if taps is not None:  # as they must be once the carrier is removed
            offset = (fits[0].carrier[-1] - fits[0].carrier[0]) / len(symbols)
            taps = turn(taps, offset * (np.arange(count) - count // 2) / 2)
        fits[0] = replace(fits[0], carrier=fits[0].carrier + centre * np.arange(len(symbols)))
    is_real = abs(np.mean((symbols[1:] * symbols[:-1].conj()) ** 2)) > 0.4
    return Hearing(line.frequency, fits, line.strength, spread, is_real, taps)


def _equalise(halves: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The symbols behind a least-squares constant-modulus equaliser, and its taps."""
    middle = count // 2
    rows = np.lib.stride_tricks.sliding_window_view(np.pad(halves, middle), count)[::2]
    rows = np.ascontiguousarray(rows)
    gram = rows.conj().T @ rows
    # The loading keeps the gain low outside the band, where the rows hold nothing.
    inverse = np.linalg.inv(gram + 2e-3 * len(rows) * np.eye(count)).astype(np.complex64)
    taps = last = np.eye(count, dtype=np.complex64)[middle]
    for _ in range(24):
        symbols = rows @ (taps + np.float32(0.7) * (taps - last))  # momentum saves most steps
        aim = symbols / (np.abs(symbols) + np.float32(1e-9))
        last, taps = taps, inverse @ (aim.conj() @ rows).conj()
    symbols = rows @ taps
    return levelled(symbols), taps / np.sqrt(power_of(symbols).mean() + TINY)


def _hear_offset(spectrum: Spectrum, line: Line) -> Hearing:
    """OQPSK's square has a line on each side of twice the carrier, a symbol rate away."""
    rate = line.frequency

    def matched(f: np.ndarray) -> np.ndarray:
        return np.cos(np.pi / 2 * np.clip((np.abs(f) / rate - 0.5) / _ROLLOFF + 0.5, 0, 1))

    samples, true_rate = spectrum.tune(0, 8 * rate, matched)
    sps = true_rate / rate
    square, time = samples * samples, np.arange(len(samples))
    instants = np.arange(int(len(samples) / sps)) * sps
    below, above = (
        uniform_filter1d(turn(square, side * time / sps), round(sps))[instants.astype(int)]
        for side in (1, -1)
    )
    cycles, _ = follow_tone(above, reach=0.3)
    below, above = (uniform_filter1d(turn(tone, -cycles), 192) for tone in (below, above))
    timing = np.unwrap(np.angle(uniform_filter1d(above * below.conj(), 768))) / (4 * np.pi)
    both = turn(above, -timing) + turn(below, timing)
    carrier = (cycles + np.unwrap(np.angle(both)) / (2 * np.pi)) / 2
    samples = turn(samples, -np.interp(time, instants, carrier))
    on_time = instants - timing * sps
    symbols = np.interp(on_time, time, samples.real)
    symbols = symbols + 1j * np.interp(on_time + sps / 2, time, samples.imag)
    fit = fit_alphabet(levelled(symbols[1:-1]), alphabet_named("QPSK"))
    track = None if fit.carrier is None else carrier[1:-1] + fit.carrier
    fit = replace(fit, name="OQPSK", carrier=track)
    return Hearing(line.frequency, [fit], line.strength)


def _fundamental(spectrum: Spectrum, hearing: Hearing, reach: float) -> Hearing:
    """FSK with sharp steps fits at any multiple of its rate too, but then no run is short."""
    runs = np.diff(np.flatnonzero(np.diff(hearing.fits[0].symbols.imag > 0)))
    if len(runs) < 8 or (multiple := round(np.quantile(runs, 0.2))) < 2:
        return hearing
    slower = _hear_fsk(spectrum, Line(hearing.rate / multiple, hearing.strength), reach)
    return slower if slower.fits[0].score > 2 * _GOOD_FSK else hearing


def _hear_fsk(spectrum: Spectrum, line: Line, reach: float) -> Hearing:
    rate = line.frequency
    edge = max(reach, 0.8 * rate)
    samples, true_rate = spectrum.tune(0, max(8 * rate, 4 * edge), between(-edge, edge))
    sps = true_rate / rate
    phase = np.r_[0, np.angle(samples[1:] * samples[:-1].conj()).cumsum(dtype=float)] / np.pi
    times = (np.arange(int(len(samples) / sps) - 1) + np.arange(16)[:, None] / 16) * sps
    steps = np.diff(np.interp(times, np.arange(len(phase)), phase))  # half turns a symbol
    steps = steps[np.minimum((steps - steps.mean()) ** 2, 4 * steps.var()).mean(1).argmax()]
    fits = sorted((_fit_levels(steps, count) for count in (2, 4)), key=lambda fit: -fit.score)
    return Hearing(rate, fits, line.strength, is_fsk=True)


def _fit_levels(steps: np.ndarray, count: int) -> Fit:
    """Fit each symbol's phase step as its level, a share of its neighbours', and the carrier."""
    time = np.linspace(-1, 1, len(steps))
    low, high = np.quantile(steps, [0.1, 0.9])
    scaled = (steps - (low + high) / 2) / (high - low + TINY) * 2 * (count - 1)
    for _ in range(5):
        levels = np.clip(2 * np.floor(scaled / 2) + 1, 1 - count, count - 1)
        terms = np.c_[levels, np.convolve(levels, [1, 0, 1], "same"), np.ones(len(steps)), time]
        fitted = np.linalg.solve(terms.T @ terms + 1e-6 * np.eye(4), terms.T @ steps)
        scaled = (steps - terms[:, 1:] @ fitted[1:]) / (abs(fitted[0]) + TINY)
    # Noise now and then slips the phase by a whole turn, which should count as one error only.
    error = np.minimum((scaled - levels) ** 2, 2.0).mean()
    shares = np.unique(levels, return_counts=True)[1] / len(levels)
    score = np.log((scaled.var() + TINY) / (error + 1e-3 * scaled.var() + TINY)) / 2
    score = min(score, np.log((levels.var() + error + TINY) / (error + TINY)) / 2) - np.log(count)
    if len(shares) < count or shares.min() < 0.1 / count:
        score = -1.0
    index, smear = fitted[0] + 2 * fitted[1], fitted[1] / (abs(fitted[0]) + TINY)
    carrier = np.r_[0, (terms[:, 2:] @ fitted[2:]).cumsum() / 2]
    symbols = np.exp(1j * np.pi * (steps - terms[:, 2:] @ fitted[2:]) / max(1, index * count / 1.5))
    return Fit(
        _fsk_name(count, index, smear),
        float(score),
        float(error / (scaled.var() + TINY)),
        symbols,
        carrier,
    )


def _fsk_name(count: int, index: float, smear: float) -> str:
    """`smear` is a neighbour's share of a step: 0.07 for square steps, 0.15 at a BT of 0.5."""
    if count == 4:
        return "4FSK"
    if index > 1.25:
        return WIDE_FSK
    if smear < 0.115:
        return "CPFSK"
    return "GMSK" if abs(index - 0.5) < 0.04 else "GFSK"

"""Measures one stretch of one band, and asks the model and the listener what it is."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import scipy.fft

from ..intruders.classifier import Classifier
from .alphabets import kurtosis
from .bands import Band
from .lines import CERTAIN, repeats, strongest_lines
from .listener import CONSTANT_ENVELOPE, Hearing, listen
from .spectrum import TINY, Spectrum, between, power_of, turn

TONE, CARRIER, NO_RATE, NOISE_LIKE = "tones", "a carrier", "no symbol rate", "noise-like symbols"
_OWN_ERROR = 0.012  # what a blind receiver and a transmitter's faults add: an EVM of 11%
_KEPT_SYMBOLS = 1024  # for a picture


@dataclass
class Evidence:
    """What is known of a signal. That of two stretches in a row can be added up."""

    start: int
    stop: int
    centre: float
    width: float
    power: float
    noise: float  # density
    rate: float | None = None
    flaw: str | None = None  # why it is no modulation that has a name
    is_noise: bool = False  # nothing but its timing could tell it from noise
    log_probabilities: np.ndarray | None = None  # the model's, summed over its windows
    votes: Counter[int] = field(default_factory=Counter)  # windows, by the model's class
    fits: dict[str, float] = field(default_factory=dict)  # the listener's, in nats; may be empty
    latest_centre: float | None = None  # that of its last stretch, if it has several
    is_assumed: bool = False  # its centre and rate were not measured
    is_timed: bool = True  # its rate is from a certain line, or from the user
    is_clean: bool = False  # the listener's fit leaves little but the noise
    change: int | None = None  # the sample at which the model's answer changes for good
    symbols: np.ndarray = field(default_factory=lambda: np.empty(0, np.complex64))

    @property
    def heard(self) -> str | None:
        return max(self.fits, key=self.fits.__getitem__, default=None)

    @property
    def energy(self) -> float:
        return self.power * (self.stop - self.start)

    @property
    def answer(self) -> int | None:
        """The model's class, pooled over all windows."""
        return None if self.log_probabilities is None else int(self.log_probabilities.argmax())


def examine(
    samples: np.ndarray, band: Band, model: Classifier, rate: float | None = None
) -> Evidence:
    """Measure the signal in `band`, which lasts throughout `samples`; `rate` is its symbol rate."""
    centre, width = band.centre, band.width
    reach = max(min(centre - band.skirts[0], band.skirts[1] - centre), 0.6 * width)
    low, high = band.room[0] - centre, band.room[1] - centre
    wanted = max(10 * width, 8 * reach, 8.5 * (rate or 0))
    room = max(low, -wanted / 2), min(high, wanted / 2)
    is_whole = high - low > 0.99 and wanted >= 1
    base, scale = Spectrum(samples).tune(
        centre, wanted, np.ones_like if is_whole else between(*room)
    )
    evidence = Evidence(0, len(samples), centre, width, band.power, band.noise)
    # From here on, frequencies are in cycles a sample of `base`.
    width, reach, noise = width / scale, reach / scale, band.noise * scale
    base, evidence.flaw = _without_spur(base, width)
    if evidence.flaw == TONE:
        return evidence
    drift = _drift(base, width)
    base = turn(base, -drift)
    hearing = listen(base, width, reach, noise, rate and rate / scale, 1 / model.card.sps / scale)
    if not hearing or not (hearing.is_good or hearing.is_keyed):
        core, core_rate = Spectrum(base).tune(0, 2 * width, between(-0.6 * width, 0.6 * width))
        core = core[power_of(core) <= 16 * np.median(power_of(core))]  # less any clicks
        # The kurtosis of n samples of noise is 2, give or take 2 / sqrt(n).
        is_gaussian = abs(kurtosis(core) - 2) < min(0.05 + 8 / (len(base) * width) ** 0.5, 0.45)
        evidence.is_noise = is_gaussian and not repeats(core, width / core_rate)
    if not hearing:
        evidence.flaw = evidence.flaw or NO_RATE
        return evidence

    evidence.rate = hearing.rate * scale
    is_long = hearing.is_fsk and len(hearing.fits[0].symbols) > 1000  # and stayed in step
    evidence.is_timed = hearing.is_keyed or is_long or bool(rate)
    noise_ratio = band.noise * evidence.rate / band.power  # N0 / Es
    best = hearing.fits[0]
    evidence.symbols = best.symbols[len(best.symbols) // 50 :][:_KEPT_SYMBOLS].astype(np.complex64)
    if hearing.is_good and (best.carrier is not None or len(best.symbols) < 300):
        evidence.fits = {fit.name: fit.score * len(best.symbols) for fit in hearing.fits}
        evidence.is_clean = (
            hearing.kurtosis < CONSTANT_ENVELOPE
            if hearing.is_fsk
            else best.error < 1.5 * noise_ratio + _OWN_ERROR
        )
        if best.carrier is not None:
            track = np.interp(np.arange(len(base)) * hearing.rate, *_indexed(best.carrier))
            base, drift = turn(base, -track), drift + track
    if not hearing.is_good or (not evidence.is_clean and _is_noise_like(hearing, noise_ratio)):
        evidence.flaw = evidence.flaw or NOISE_LIKE
    evidence.centre += float(drift[-1] - drift[0]) / len(base) * scale

    windows = _windows(base, hearing, model, (room[0] / scale, room[1] / scale), noise)
    probabilities = model.probabilities(windows)
    # The floor keeps one window that a click has spoilt from outvoting the rest.
    running = np.log(probabilities + 1e-3).cumsum(0, dtype=float)
    evidence.log_probabilities = running[-1].copy()
    if (change := _change(running, max(4, 384 * model.card.sps // model.card.window))) is not None:
        evidence.change = len(samples) * change // len(windows)
    evidence.votes = Counter(probabilities.argmax(1).tolist())
    return evidence


def _change(running: np.ndarray, fewest: int) -> int | None:
    """After how many windows another class takes over, given the running sums of their logs."""
    counts = np.arange(fewest, len(running) - fewest)
    if not len(counts):
        return None
    before = running[counts - 1]
    gains = before.max(1) + (running[-1] - before).max(1) - running[-1].max()
    count = int(counts[gains.argmax()])
    # Two nats a window is a model that is sure of both, not one that wavers between like classes.
    return count if gains.max() > 2 * min(count, len(running) - count) else None


def _indexed(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Positions and values, carried on in a straight line for a few steps past the end."""
    slope = (values[-1] - values[0]) / len(values)
    return np.r_[np.arange(len(values)), len(values) + 7], np.r_[values, values[-1] + 8 * slope]


def _is_noise_like(hearing: Hearing, noise_ratio: float) -> bool:
    """Whether the symbols are nearer to Gaussian than any constellation's would be.

    Without noise, QAM256 has a kurtosis of 1.40, and keyed traffic, pilots and all, has 1.8.
    """
    clean = 2 - (2 - hearing.kurtosis) * (1 + min(noise_ratio, 0.3)) ** 2
    return clean > 1.68 and not hearing.is_real


def _without_spur(samples: np.ndarray, width: float) -> tuple[np.ndarray, str | None]:
    """Less any one steady line, such as a transmitter's leakage; and the flaw, if it is strong."""
    core, rate = Spectrum(samples).tune(0, 3 * width, between(-0.8 * width, 0.8 * width))
    size = scipy.fft.next_fast_len(4 * len(core))
    shares = power_of(scipy.fft.fft(core, size)) / (len(core) * power_of(core).sum() + TINY)
    peak = int(shares.argmax())
    near = np.arange(peak - 12, peak + 13) % size
    share = shares[near].sum() * len(core) / size
    # Random data spreads its power over every bin. A pattern that repeats fills only a few.
    few = 4 * int(np.clip(len(samples) * width / 20, 1, 64))
    if share > 0.75 or np.partition(shares, -few)[-few:].sum() > 0.85 * shares.sum():
        return samples, TONE
    shares[near] = 0
    # FSK and preambles have lines of their own, but those come in pairs.
    if share < CERTAIN / (len(samples) * width) or shares.max() > share / 5:
        return samples, None
    found = strongest_lines(core, (peak - 6) / size, (peak + 6) / size)
    frequency = ((found[0].frequency if found else peak / size) + 0.5) % 1 - 0.5
    tone = turn(np.ones(1, np.complex64), frequency * rate * np.arange(len(samples)))
    parts = np.array([part.mean() for part in np.array_split(samples * tone.conj(), 8)])
    if parts.std() > abs(parts.mean()) / 2:
        return samples, None
    # On-off keying and AM have half of their power, or more, in a line at the centre.
    if share > 0.4 and abs(frequency * rate) < width / 8:
        return samples, CARRIER
    return samples - np.complex64(parts.mean()) * tone, None


def _drift(samples: np.ndarray, width: float) -> np.ndarray:
    """The phase, in cycles, of a steady glide in frequency that is wide enough to move the band."""
    parts, time = 16, np.arange(len(samples)) - len(samples) / 2
    if len(samples) * width < 32 * parts:
        return 0 * time
    core, rate = Spectrum(samples).tune(0, 4 * width, between(-width, width))
    steps = np.array_split(core[1:] * core[:-1].conj(), parts)
    frequencies = np.angle([step.sum() for step in steps]) / (2 * np.pi) * rate
    middles = (np.arange(parts) - (parts - 1) / 2) * len(samples) / parts
    (slope, _), covariance = np.polyfit(middles, frequencies, 1, cov=True)
    return (slope if slope**2 > 25 * covariance[0, 0] else 0) * time**2 / 2


def _windows(
    samples: np.ndarray,
    hearing: Hearing,
    model: Classifier,
    room: tuple[float, float],
    noise: float,
) -> np.ndarray:
    """The signal as the model's windows, at its sampling, in noise that fills their band."""
    card, taps = model.card, hearing.equaliser
    if taps is not None:
        room = max(room[0], -0.7 * hearing.rate), min(room[1], 0.7 * hearing.rate)

    def response(f: np.ndarray) -> np.ndarray:
        if taps is None:
            return np.ones_like(f)
        delays = (np.arange(len(taps)) - len(taps) // 2) / (2 * hearing.rate)
        grid = np.linspace(*room, 256)
        gains = np.exp(2j * np.pi * grid[:, None] * delays) @ taps
        return np.interp(f, grid, gains) * between(*room)(f)

    stream, rate = Spectrum(samples).tune(0, card.sps * hearing.rate, response, exact=True)
    # A model has only ever met white noise, so what the filters took of that is put back.
    frequencies = scipy.fft.fftfreq(scipy.fft.next_fast_len(len(stream))) * rate
    missing = 1 - between(*room)(frequencies) ** 2
    if room[0] > -0.49 * rate or room[1] < 0.49 * rate:
        hiss = np.random.default_rng(0).standard_normal(2 * len(missing)).view(complex)
        hiss = scipy.fft.ifft(hiss * np.sqrt(missing * noise * rate / 2), norm="ortho")
        stream = stream + hiss[: len(stream)].astype(np.complex64)
    count = max(1, round(len(stream) / card.window))
    stream = np.resize(stream, max(len(stream), card.window))  # a short burst is repeated
    starts = np.linspace(0, len(stream) - card.window, count).round().astype(int)
    return stream[starts[:, None] + np.arange(card.window)]

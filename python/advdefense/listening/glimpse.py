"""Judges an input that is too short to be searched, such as one window of a data set."""

import numpy as np
import scipy.fft
from scipy.signal import resample

from ..intruders.activity import has_signal
from ..intruders.classifier import Classifier
from .asking import ask, record
from .evidence import TONE, Evidence
from .spectrum import power_of, turn

SEARCHABLE = 64  # symbols


def glimpse(samples: np.ndarray, model: Classifier, centre: float, sps: float) -> list[Evidence]:
    """Take `samples` to hold a signal at `centre`, of `sps` samples a symbol, or else nothing."""
    card, length = model.card, len(samples)
    peak = float(np.abs(samples.view(np.float32)).max()) or 1.0
    samples = (samples.view(np.float32) / np.float32(peak)).view(np.complex64)
    samples = turn(samples, -centre * np.arange(length))
    if sps != card.sps:
        samples = resample(samples, round(length * card.sps / sps)).astype(np.complex64)
    count = len(samples) // card.window
    windows = samples[: count * card.window].reshape(count, card.window)
    if not count or not len(windows := windows[has_signal(windows, card.sps)]):
        return []
    density = power_of(scipy.fft.fft(samples * np.hanning(len(samples)))) / (0.375 * len(samples))
    outside = np.abs(scipy.fft.fftfreq(len(samples), 1 / card.sps)) > 0.8
    noise = float(density[outside].mean()) * sps / card.sps if outside.any() else 0.0
    power = float(power_of(windows).mean())
    is_tone = np.sort(density)[-3:].sum() > 0.95 * density.sum()
    evidence = Evidence(
        *(0, length, centre, 1.15 / sps, power * peak**2, max(noise, 1e-7) * peak**2),
        rate=1 / sps,
        flaw=TONE if is_tone else None,
        is_assumed=True,
    )
    record(evidence, ask(model, [windows])[0], len(windows))
    return [evidence]

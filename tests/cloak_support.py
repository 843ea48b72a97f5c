"""Signals and measures that the cloak's tests share."""

import numpy as np
import scipy.fft
from gnuradio.advdefense.defenses.cloak.frame import Geometry
from gnuradio.advdefense.defenses.cloak.receiver import Receiver
from gnuradio.advdefense.defenses.cloak.sender import Sender
from gnuradio.advdefense.defenses.keyed.keys import Key
from support import noise, power

KEY = Key(bytes(range(32)))
BANDWIDTH = 0.4
FRAME = Geometry.for_bandwidth(BANDWIDTH).length


def band_limited(rng, samples, bandwidth=BANDWIDTH):
    """Noise that fills the band to its edges, at unit power."""
    spectrum = noise(rng, samples) * (np.abs(np.fft.fftfreq(samples)) <= bandwidth / 2)
    values = scipy.fft.ifft(spectrum)
    return (values / np.sqrt(power(values))).astype(np.complex64)


def error_db(given, clean):
    return 10 * np.log10(power(given[: len(clean)] - clean) / power(clean))


def sent(samples, bandwidth=BANDWIDTH, key=KEY):
    sender = Sender(key, bandwidth)
    frames = sender.push(samples.astype(np.complex64)) + sender.flush()
    return np.concatenate([frame.samples for frame in frames])


def received(air, bandwidth=BANDWIDTH, key=KEY):
    """The output, and the receiver's counts."""
    receiver = Receiver(key, bandwidth)
    frames = [*receiver.push(air.astype(np.complex64)), *receiver.finish()]
    zeros = np.zeros(receiver.geometry.length, np.complex64)
    return np.concatenate(
        [zeros[:0], *(zeros if f is None else f for f in frames)]
    ), receiver.counts

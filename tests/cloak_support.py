"""Signals and measures that the cloak's tests share."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pmt
import scipy.fft
from gnuradio import blocks, gr
from gnuradio.advdefense.bindings import native_cloak

KEY = bytes(range(32))
BANDWIDTH = 0.4
FRAME = native_cloak.Geometry(BANDWIDTH).length


def band_limited(rng, samples, bandwidth=BANDWIDTH):
    """Noise that fills the band to its edges, at unit power."""
    spectrum = rng.standard_normal(2 * samples).view(complex)
    values = scipy.fft.ifft(spectrum * (np.abs(np.fft.fftfreq(samples)) <= bandwidth / 2))
    return (values / np.sqrt(np.mean(np.abs(values) ** 2))).astype(np.complex64)


def shifted(samples, frequency):
    return samples * np.exp(2j * np.pi * frequency * np.arange(len(samples)))


def error_db(given, clean):
    clean = clean.astype(complex)
    return 10 * np.log10(
        np.sum(np.abs(given[: len(clean)] - clean) ** 2) / np.vdot(clean, clean).real
    )


def sent(samples, bandwidth=BANDWIDTH, key=KEY, station=0):
    sender = native_cloak.Sender(key, bandwidth, station)
    sender.push(samples)
    sender.finish()
    return sender.take()


@dataclass
class Reception:
    samples: np.ndarray
    counts: Any
    tags: list

    def tagged(self, key):
        return [(tag.offset, pmt.to_python(tag.value)) for tag in self.tags if str(tag.key) == key]


def received(air, bandwidth=BANDWIDTH, key=KEY, station=0, chunk=10_000_000):
    source, sink = blocks.vector_source_c(air.astype(np.complex64)), blocks.vector_sink_c()
    source.set_max_noutput_items(chunk)
    flowgraph, block = gr.top_block(), native_cloak.uncloak(key, bandwidth, station)
    flowgraph.connect(source, block, sink)
    flowgraph.run()
    return Reception(np.array(sink.data(), np.complex64), block.counts(), sink.tags())

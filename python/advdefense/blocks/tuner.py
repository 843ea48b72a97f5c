"""Brings a signal of known centre and symbol rate to baseband, at a classifier's sampling."""

import math

from gnuradio import blocks, fft, filter

from ..bindings.native_blocks import pad_end
from .chain import Chain

_RESAMPLER_PHASES = 32
_MOST_SAMPLES_PER_SYMBOL = 100_000


class Tuner(Chain):
    """Frequencies are in Hz. A real input has Q at zero, and its negative half is removed."""

    def __init__(
        self, sample_rate: float, offset: float, symbol_rate: float, sps: int, is_real: bool
    ) -> None:
        nyquist, half_band = sample_rate / 2, symbol_rate / 2
        lowest = 0 if is_real else -nyquist
        if not lowest + half_band <= offset <= nyquist - half_band:
            raise ValueError(
                f"{symbol_rate:g} symbols a second centred on {offset:g} Hz do not fit in this "
                f"input's band, {lowest:g} to {nyquist:g} Hz"
            )
        if sample_rate > _MOST_SAMPLES_PER_SYMBOL * symbol_rate:
            raise ValueError(f"more than {_MOST_SAMPLES_PER_SYMBOL} samples per symbol is too many")
        output_rate = sps * symbol_rate
        decimation = max(1, int(sample_rate / output_rate / 2))
        middle_rate = sample_rate / decimation
        # All the band that fits is kept, since the noise beside a signal is what shows it is one.
        edge = min(middle_rate, output_rate) / 2
        if is_real:
            edge = min(edge, offset + half_band / 2, nyquist - offset + half_band / 2)

        def low_pass(gain: float, rate: float, cutoff: float, width: float) -> list[float]:
            return filter.firdes.low_pass(gain, rate, cutoff, width, fft.window.WIN_HAMMING)

        stages = [blocks.rotator_cc(-2 * math.pi * offset / sample_rate)]
        if decimation > 1:
            taps = low_pass(1, sample_rate, middle_rate / 2, middle_rate / 3)
            stages.append(filter.fft_filter_ccf(decimation, taps))
            # That filter holds back a block of about twice its length.
            stages.insert(0, pad_end(8 * len(taps)))
        taps = low_pass(_RESAMPLER_PHASES, _RESAMPLER_PHASES * middle_rate, 0.9 * edge, 0.2 * edge)
        stages.append(
            filter.pfb_arb_resampler_ccf(output_rate / middle_rate, taps, _RESAMPLER_PHASES)
        )
        super().__init__("tuner", *stages)

"""The eight modulators and their demodulators, from stock blocks."""

from typing import Any

from gnuradio import analog, blocks, digital, filter, gr

from ..phy.modulations import Modulation
from ..phy.waveform import Waveform
from .chain import Chain


class modulator(Chain):
    """Bits, one a byte, to Gray-coded samples at unit power."""

    def __init__(self, modulation: str, sps: int = 8, rolloff: float = 0.25) -> None:
        waveform = Waveform.named(modulation, sps, rolloff)
        points, taps = waveform.modulation.points, waveform.transmit_taps.tolist()
        if waveform.modulation.is_fsk:
            stages = [
                digital.chunks_to_symbols_bf([point.real for point in points]),
                filter.interp_fir_filter_fff(waveform.sps, taps),
                analog.frequency_modulator_fc(1.0),
            ]
        else:
            stages = [
                blocks.pack_k_bits_bb(waveform.modulation.bits_per_symbol),
                digital.chunks_to_symbols_bc(points),
                filter.interp_fir_filter_ccf(waveform.sps, taps),
            ]
        super().__init__("modulator", *stages)


def slicer_stages(modulation: Modulation) -> list[Any]:
    """Blocks that take unit-power symbols to hard bits."""
    constellation = digital.constellation_calcdist(
        modulation.points, [], 1, 1, digital.constellation.NO_NORMALIZATION
    )
    return [
        digital.constellation_decoder_cb(constellation.base()),
        blocks.unpack_k_bits_bb(modulation.bits_per_symbol),
    ]


class demodulator(Chain):
    """The inverse of `modulator` under ideal synchronisation; its first bit is the first sent.

    `delay` is the channel's, in samples. The stock channel model's is -3.
    """

    def __init__(
        self, modulation: str, sps: int = 8, rolloff: float = 0.25, delay: int = 0
    ) -> None:
        waveform = Waveform.named(modulation, sps, rolloff)
        is_fsk, lag, taps = waveform.modulation.is_fsk, waveform.detector_lag, waveform.receive_taps
        first = waveform.first_symbol + len(taps) // 2 + delay + (lag // 2 if is_fsk else 0)
        if first < 0:
            raise ValueError(f"a delay of {delay} samples would cut off the first symbols")
        # A decimating filter keeps samples 0, lag, 2 lag...: shift the symbols onto those.
        shift = -first % lag
        stages = [filter.fir_filter_ccf(lag, [0.0] * shift + taps.tolist())]
        skipped = (first + shift) // lag
        if is_fsk:
            stages += [
                analog.quadrature_demod_cf(1.0),
                blocks.skiphead(gr.sizeof_float, skipped),
                filter.fir_filter_fff(waveform.sps // lag, [1.0]),
                digital.binary_slicer_fb(),
            ]
        else:
            stages += [
                blocks.skiphead(gr.sizeof_gr_complex, skipped),
                *slicer_stages(waveform.modulation),
            ]
        super().__init__("demodulator", *stages)

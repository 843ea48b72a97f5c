"""A simulated radio path from stock blocks: all that lies between one DAC and the other ADC."""

import math
from collections.abc import Sequence

from gnuradio import analog, blocks, filter, gr

from ..bindings.native_blocks import pad_end
from .chain import Composite


class front_end(Composite):
    """Multipath, clock and carrier offset, noise, gain, DC offset and, if `bits`, a converter.

    `snr_db` is per sample, for a unit-power input. `frequency_offset` is in cycles a sample.
    """

    def __init__(
        self,
        snr_db: float = 20.0,
        frequency_offset: float = 0.0,
        clock_ppm: float = 0.0,
        taps: Sequence[complex] = (1.0,),
        gain_db: float = 0.0,
        dc_offset: complex = 0j,
        bits: int = 0,
        seed: int = 1,
    ) -> None:
        super().__init__("front_end", gr.sizeof_gr_complex, [gr.sizeof_gr_complex])
        # Not the stock channel model, whose noise repeats a small pool and biases low BERs.
        self._noise = analog.noise_source_c(analog.GR_GAUSSIAN, 1.0, seed)
        self.set_snr_db(snr_db)
        noisy, output = blocks.add_cc(), blocks.add_const_cc(dc_offset)
        self.connect(
            self,
            pad_end(len(taps) + 16),
            filter.fir_filter_ccc(1, list(taps)),
            filter.mmse_resampler_cc(0.0, 1 + clock_ppm * 1e-6),
            blocks.rotator_cc(2 * math.pi * frequency_offset),
            noisy,
            blocks.multiply_const_cc(10 ** (gain_db / 20)),
            output,
        )
        self.connect(self._noise, (noisy, 1))
        if not bits:
            self.connect(output, self)
            return
        split, join = blocks.complex_to_float(), blocks.float_to_complex()
        self.connect(output, split)
        for part in range(2):
            full = 2 ** (bits - 1)
            self.connect(
                (split, part),
                analog.rail_ff(-1.0, 1 - 1 / full),
                blocks.float_to_short(1, full),
                blocks.short_to_float(1, full),
                (join, part),
            )
        self.connect(join, self)

    def set_snr_db(self, snr_db: float) -> None:
        self._noise.set_amplitude(10 ** (-snr_db / 20))

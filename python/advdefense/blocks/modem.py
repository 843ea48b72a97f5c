"""The ideal link's modulator and demodulator, which need no synchronisation."""

from dataclasses import replace

import numpy as np
from gnuradio import analog, blocks, digital, gr
from scipy.signal import upfirdn

from ..phy import pulses
from ..phy.waveform import ContinuousPhase, Linear, Rotating, Staggered, Waveform
from .chain import Chain
from .stages import Stage, group_stages

_KEPT_BY_CHANNEL = 16  # samples; the stock channel model never gives up its last 8 to 12


def _tail_symbols(waveform: Waveform) -> int:
    """How long the last pulse takes to die away."""
    symbols = max(1, (len(waveform.transmit_taps) - 1) // waveform.sps)
    return symbols + isinstance(waveform, Staggered)


class _turner(gr.sync_block):
    """Turns each symbol as its place in the stream says, or turns it back.

    The stock rotator would keep its phase over a restart, which loses the symbols in flight.
    """

    def __init__(self, waveform: Rotating, back: bool) -> None:
        super().__init__("turner", [np.complex64], [np.complex64])
        self._waveform, self._back = waveform, back

    def work(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        turns = self._waveform.turns(len(outputs[0]), self.nitems_written(0))
        outputs[0][:] = inputs[0] * (turns.conj() if self._back else turns)
        return len(turns)


def _unturned(waveform: Waveform, back: bool) -> tuple[Waveform, list[gr.sync_block]]:
    """The waveform less its constellation's turning, and the blocks that see to that."""
    if not isinstance(waveform, Rotating):
        return waveform, []
    plain = Linear(replace(waveform.modulation, turn=0.0), waveform.sps, waveform.rolloff)
    return plain, [_turner(waveform, back)]


class modulator(Chain):
    """Takes bits, one a byte, to samples at unit power. A finite stream keeps its last pulses.

    Parameters:
        modulation: Its name, in any usual spelling.
        sps: Samples per symbol, a whole number from 2 to 64.
        rolloff: The excess bandwidth of the root-raised-cosine pulse. FSK ignores it.
    """

    def __init__(self, modulation: str, sps: int = 8, rolloff: float = 0.25) -> None:
        waveform, turning = _unturned(Waveform.named(modulation, sps, rolloff), back=False)
        sps, taps = waveform.sps, waveform.transmit_taps.astype(np.float32)
        width, tail = waveform.modulation.bits_per_symbol, _tail_symbols(waveform)

        def interpolate(symbols: np.ndarray) -> np.ndarray:
            if isinstance(waveform, Linear):
                return waveform.shape(symbols)[tail * sps :]
            return pulses.interpolate(symbols, taps, sps)[tail * sps :]

        stages = [
            *(group_stages(width) if width > 1 else []),
            blocks.pack_k_bits_bb(width),
            digital.chunks_to_symbols_bc(waveform.modulation.points),
            *turning,
            *Stage(interpolate, (1, sps), memory=tail).flushed(tail),
        ]
        if isinstance(waveform, ContinuousPhase):
            stages += [blocks.complex_to_real(), analog.frequency_modulator_fc(1.0)]
        super().__init__("modulator", *stages)


class demodulator(Chain):
    """Undoes a `modulator` under ideal synchronisation, from the first bit sent to the last.

    Parameters:
        modulation, sps, rolloff: As for the `modulator`.
        delay: The channel's delay in samples. That of the stock channel model is -3.
    """

    def __init__(
        self, modulation: str, sps: int = 8, rolloff: float = 0.25, delay: int = 0
    ) -> None:
        waveform, turning = _unturned(Waveform.named(modulation, sps, rolloff), back=True)
        sps, taps, offsets = waveform.sps, waveform.receive_taps, waveform.detector_offsets
        first = waveform.first_symbol + len(taps) // 2 + delay
        if first + max(offsets) < 0:
            raise ValueError(f"a delay of {delay} samples would cut off the first symbols")
        skipped = -(-(first + max(offsets)) // sps)
        # A decimating filter keeps samples 0, sps, 2 sps...: delay the wanted ones onto those.
        filters = [
            np.pad(taps, (skipped * sps - first - offset, 0)).astype(np.float32)
            for offset in offsets
        ]
        memory = max(map(len, filters)) // sps + 1  # symbols

        def detect(samples: np.ndarray) -> np.ndarray:
            kept = slice(memory, len(samples) // sps)
            return waveform.detect(*(upfirdn(own, samples, down=sps)[kept] for own in filters))

        missing = (skipped - _tail_symbols(waveform)) * sps + (_KEPT_BY_CHANNEL if delay else 0)
        constellation = digital.constellation_calcdist(
            waveform.modulation.points, [], 1, 1, digital.constellation.NO_NORMALIZATION
        )
        super().__init__(
            "demodulator",
            *Stage(detect, (sps, 1), memory * sps, skipped).flushed(missing),
            *turning,
            digital.constellation_decoder_cb(constellation.base()),
            blocks.unpack_k_bits_bb(waveform.modulation.bits_per_symbol),
        )

"""The defended link in simulation, with ideal synchronisation and an intruder listening."""

from pathlib import Path
from typing import Any

from gnuradio import analog, blocks, channels, digital, gr

from ..bindings.native_probe import ber_probe
from ..blocks.coding import decoder, encoder
from ..blocks.intruder_sink import intruder_sink
from ..blocks.modem import demodulator, modulator
from ..blocks.perturber import perturber
from ..phy.channels import noise_amplitude
from ..phy.conditions import FIELD
from .running import run_checked

_CHANNEL_MODEL_DELAY = -3  # samples


class Loopback(gr.top_block):
    """bits > encoder > modulator > perturber > channel > demodulator > decoder > BER probe.

    `defense` holds the perturber's keywords; None leaves the perturber out. The intruder has its
    own channel, with its own noise and a frequency offset.
    """

    def __init__(
        self,
        modulation: str,
        defense: dict[str, Any] | None,
        *,
        samples: int,
        snr_db: float = 20.0,
        code_rate: str = "2/3",
        intruder: str | Path | None = None,
        seed: int = 1,
    ) -> None:
        gr.top_block.__init__(self, "loopback")
        self.probe = ber_probe()
        self.intruder = intruder_sink(intruder, sps=8, truth=modulation)
        self.transmitted = blocks.vector_sink_c()
        self._fallible = [self.intruder]

        bits = digital.glfsr_source_b(31, True, 0, 0x2545F491 * seed % (1 << 31) | 1)
        sent = blocks.head(gr.sizeof_gr_complex, samples)
        self.connect(bits, encoder(code_rate), modulator(modulation), sent)
        if defense is not None:
            clean, sent = sent, perturber(modulation, **defense)
            self.connect(clean, sent)
            self._fallible.append(sent)

        self.connect(sent, self.transmitted)
        self.connect(
            self._channel(sent, snr_db, FIELD.max_frequency_offset, 2 * seed), self.intruder
        )
        self.connect(bits, (self.probe, 0))
        self.connect(
            self._channel(sent, snr_db, 0.0, 2 * seed + 1),
            demodulator(modulation, delay=_CHANNEL_MODEL_DELAY),
            decoder(code_rate),
            (self.probe, 1),
        )

    def _channel(self, source: Any, snr_db: float, frequency_offset: float, seed: int) -> Any:
        # The channel model's own noise repeats a small pool of values, which biases low BERs.
        noise = analog.noise_source_c(analog.GR_GAUSSIAN, noise_amplitude(snr_db), seed)
        heard = blocks.add_cc()
        self.connect(source, channels.channel_model(0.0, frequency_offset, 1.0, [1.0]), heard)
        self.connect(noise, (heard, 1))
        return heard

    def run_checked(self) -> "Loopback":
        run_checked(self, *self._fallible)
        return self

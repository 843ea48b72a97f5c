"""What a transmitter and its receiver agree on, and the blocks that follow from it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..blocks.chain import Chain
from ..blocks.coding import decoder, encoder
from ..blocks.front_end import FRONT_END_DELAY
from ..blocks.keyed_link import keyed_receiver, keyed_transmitter
from ..blocks.modem import demodulator, modulator
from ..blocks.perturber import perturber
from ..blocks.receiver import receiver
from ..blocks.transmitter import transmitter
from ..defenses.keyed.frame import KEYED_FORMAT
from ..defenses.keyed.keys import load_key
from ..link.frames import LEAD, TRAIL, plain_format
from ..phy.waveform import Waveform
from ..recordings.truth import Framing


@dataclass(frozen=True)
class Link:
    """Builds both ends of a link: framed, keyed or ideal.

    Parameters:
        modulation, sps, rolloff: The waveform.
        code_rate: "2/3" or "1/2".
        key_file: Makes it a keyed link, whose receiver ignores `modulation`.
        ideal: Makes it an unbroken stream with no frames, for a receiver that is told the timing.
    """

    modulation: str
    sps: int = 8
    rolloff: float = 0.25
    code_rate: str = "2/3"
    key_file: Path | None = None
    ideal: bool = False

    @property
    def waveform(self) -> Waveform:
        return Waveform.named(self.modulation, self.sps, self.rolloff)

    @property
    def frame_symbols(self) -> int:
        return (KEYED_FORMAT if self.key_file else plain_format(self.waveform.modulation)).length

    @property
    def frame_samples(self) -> int:
        """The length of one burst, with its silence."""
        return (LEAD + self.frame_symbols + TRAIL) * self.sps

    def framing(self, frames: int, payload: str, silence: int = 0) -> Framing:
        """What a recording says of that many frames of this link."""
        key = load_key(self.key_file).fingerprint if self.key_file else None
        return Framing(self.sps, self.rolloff, self.code_rate, frames, payload, key, silence)

    def transmit_stages(self, defense: dict[str, Any] | None) -> list[Any]:
        """Bits to unit-power bursts. `defense` is the perturber's keywords, or None for none."""
        settings = (self.sps, self.rolloff, self.code_rate)
        if self.key_file:
            return [keyed_transmitter(self.modulation, self.key_file, *settings)]
        stages: list[Any] = (
            [encoder(self.code_rate), modulator(self.modulation, self.sps, self.rolloff)]
            if self.ideal
            else [transmitter(self.modulation, *settings)]
        )
        if defense is not None:
            stages.append(perturber(self.modulation, self.sps, self.rolloff, **defense))
        return stages

    def receiver(self) -> Any:
        """Samples to bits. The ideal link's receiver must stand behind a `front_end`."""
        if self.key_file:
            return keyed_receiver(self.key_file, self.sps, self.rolloff, self.code_rate)
        if self.ideal:
            detector = demodulator(self.modulation, self.sps, self.rolloff, FRONT_END_DELAY)
            return Chain("ideal_receiver", detector, decoder(self.code_rate))
        return receiver(self.modulation, self.sps, self.rolloff, self.code_rate)

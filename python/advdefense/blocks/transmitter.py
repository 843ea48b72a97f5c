"""The framed transmitter: bits to bursts that a radio can send."""

from collections.abc import Callable

from ..bindings import native_link
from ..link.design import code_design, frame_design, points_of
from ..link.frames import plain_format
from ..phy.waveform import Waveform
from .chain import Chain
from .failure import Native

LENGTH_TAG = native_link.LENGTH_TAG


class frame_encoder(Native, native_link.frame_encoder):
    """Bits to frames of data symbols. A `modulation` tag applies from the next frame."""

    def __init__(self, modulation: str, code_rate: str) -> None:
        super().__init__(code_design(code_rate), modulation, points_of)


class burst_shaper(Native, native_link.burst_shaper):
    """Frames of symbols to bursts. `find_design` takes a frame's `modulation` tag, or ""."""

    def __init__(self, find_design: Callable[[str], native_link.frame_design]) -> None:
        super().__init__(find_design)


class transmitter(Chain):
    """Whitens, encodes, frames and modulates the bits of a `frame_source`, in its modulation.

    Each frame leaves as one burst at unit power, with the tags that UHD and Soapy need and a
    `modulation` tag, which a perturber and an intruder sink follow.

    Parameters:
        modulation: That of the frames before the first `modulation` tag.
        sps: Samples per symbol.
        rolloff: The excess bandwidth of the pulse.
        code_rate: "2/3" or "1/2".
    """

    def __init__(
        self, modulation: str, sps: int = 8, rolloff: float = 0.25, code_rate: str = "2/3"
    ) -> None:
        def find_design(name: str) -> native_link.frame_design:
            waveform = Waveform.named(name, sps, rolloff)
            return frame_design(plain_format(waveform.modulation), waveform)

        find_design(modulation)  # refuses a wrong setting before any bit flows
        super().__init__(
            "transmitter", frame_encoder(modulation, code_rate), burst_shaper(find_design)
        )

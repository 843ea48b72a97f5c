"""Where samples come from and go to: a recording or a radio, behind one interface."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from gnuradio import gr

from ..blocks.recording_io import ChunkSource, RecordingSink
from ..files import check_distinct
from ..recordings.metadata import RADIO
from ..recordings.reading import open_recording
from ..recordings.recording import Recording
from ..recordings.writing import Writer, output_files, write_recording
from .radios import Radio, RadioSettings, is_radio, open_radio


def says_simulated(readings: Any) -> bool:
    """Whether a radio's readings, as a recording may hold them, are the virtual radio's."""
    return isinstance(readings, dict) and readings.get("simulated") is True


@dataclass(frozen=True)
class Endpoint:
    block: Any
    rate: float | None  # samples a second
    frequency: float | None  # Hz
    recording: Recording | None = None
    radio: Radio | None = None
    writer: Writer | None = None  # of a sink that is a recording

    @property
    def is_live(self) -> bool:
        return self.radio is not None

    @property
    def is_simulated(self) -> bool:
        """Whether it is the virtual radio, or a recording of that."""
        return says_simulated(
            self.recording.fields.get(RADIO) if self.recording else self.readings()
        )

    def faults(self) -> int | None:
        """Underruns of a sink, or overflows of a source. None if the driver cannot tell."""
        return self.radio.faults() if self.radio else 0

    def dropped_packets(self) -> int | None:
        """Packets lost on their way to a sink. None if the driver cannot tell."""
        return self.radio.dropped_packets() if self.radio else 0

    def readings(self) -> dict[str, Any] | None:
        """What a radio read back when it was set up."""
        return asdict(self.radio.readings) if self.radio else None

    def protect_from(self, *outputs: Path | None) -> None:
        """Refuse outputs that would overwrite this source."""
        if self.recording:
            files = [file for output in outputs if output for file in output_files(output)]
            check_distinct([self.recording.path, *self.recording.files], files)


@contextmanager
def open_source(
    flowgraph: gr.top_block, name: str, settings: RadioSettings, format: str | None = None
) -> Iterator[Endpoint]:
    """`name` is a radio's address or a resolved path. A rate or a format overrides a header's."""
    if is_radio(name):
        yield _on_radio(open_radio(flowgraph, name, settings, transmit=False), settings)
        return
    recording = open_recording(name, format, settings.rate)
    block = ChunkSource("recording_source", recording.chunks())
    yield Endpoint(block, recording.sample_rate, recording.frequency, recording)


@contextmanager
def open_sink(flowgraph: gr.top_block, name: str, settings: RadioSettings) -> Iterator[Endpoint]:
    """`name` is a radio's address or a resolved path."""
    if is_radio(name):
        yield _on_radio(open_radio(flowgraph, name, settings, transmit=True), settings)
        return
    with write_recording(Path(name), settings.rate, settings.frequency) as writer:
        yield Endpoint(RecordingSink(writer), settings.rate, settings.frequency, writer=writer)


def _on_radio(radio: Radio, settings: RadioSettings) -> Endpoint:
    return Endpoint(radio.block, radio.readings.rate, settings.frequency, radio=radio)

"""Sorts packets by what they belong to, and saves the file that was sent."""

import itertools
import os
import tempfile
from pathlib import Path

from ..files import atomic_output, check_output
from ..pipes import STANDARD_STREAM, is_stream
from .incoming_file import IncomingFile
from .known_sequence import SequenceCount
from .packets import TEST_SIZE, Packet

_MOST_FILES = 16  # followed at once, since each holds an open file


class Transfer:
    """Follows every file that it hears, so that a stray frame cannot hide the right one.

    The figures are those of the first file to be whole or, until then, of the one of which most
    has come. With no `path`, they are those of the test sequence if that is heard at all.

    Args:
        path: Gets the file once it is whole, and is not touched before.
    """

    def __init__(self, path: Path | None) -> None:
        self._path, self._folder = path, None
        self._is_stream = path == STANDARD_STREAM
        if path:
            if is_stream(path) and not self._is_stream:  # opening it could wait for ever
                raise ValueError(f"{path} must be a regular file, or - for standard output")
            check_output(path)
            self._folder = Path(tempfile.gettempdir()) if self._is_stream else path.resolve().parent
            tempfile.TemporaryFile(dir=self._folder).close()  # fail now if it cannot be written
        self._test = SequenceCount()
        self._files: dict[tuple[int, int], IncomingFile] = {}
        self._whole: IncomingFile | None = None
        self._heard = 0  # frames of files
        self.partial_path: Path | None = None  # where `save_partial` put what had come

    @property
    def file(self) -> IncomingFile | None:
        if self._test.frames and not self._path:
            return None
        return self._whole or max(self._files.values(), key=_received, default=None)

    @property
    def is_test(self) -> bool:
        return self._test.frames > 0 and not self.file

    @property
    def is_endless(self) -> bool:
        return self._test.is_endless

    @property
    def is_complete(self) -> bool:
        return file.is_whole if (file := self.file) else self._test.is_complete

    @property
    def frames(self) -> int:
        return (self.file or self._test).frames

    @property
    def foreign_frames(self) -> int:
        """Good frames that belong to something else, and were left out."""
        file = self.file
        return self._heard - file.heard + self._test.frames if file else self._heard

    @property
    def has_rival(self) -> bool:
        """Whether another file came whole too, or brought more bytes than the whole one."""
        whole = self._whole
        return whole is not None and any(
            other.is_whole or other.received > whole.received
            for other in self._files.values()
            if other is not whole
        )

    def lost(self, is_over: bool = True) -> list[range] | None:
        """Runs of missing frame numbers, or None if they are unknown.

        Until the transfer is over, those after the furthest frame heard may be on their way.
        """
        return (self.file or self._test).lost(is_over) if self.frames else None

    def add(self, packet: Packet) -> None:
        if packet.file_size == TEST_SIZE:
            self._test.add(packet)
            return
        self._heard += 1
        key = (packet.file_size, packet.file_crc)
        if key not in self._files:
            if len(self._files) == _MOST_FILES:
                del self._files[min(self._files, key=lambda key: self._files[key].received)]
            self._files[key] = IncomingFile(packet, self._folder)
        file = self._files[key]
        file.add(packet)
        if file.is_whole and not self._whole:
            self._save_whole(file)
            self._whole = file

    def save_partial(self) -> None:
        """If no file is whole, put what has come beside `path`, with zeros for the rest."""
        if self._whole or not self._path or self._is_stream or not (file := self.file):
            return
        self.partial_path = self.partial_path or _new_partial(self._path)
        with self.partial_path.open("wb") as output:
            file.write_partial(output)

    def _save_whole(self, file: IncomingFile) -> None:
        if self._path:
            with atomic_output(self._path) as scratch, scratch.open("wb") as output:
                file.write_whole(output)
        if self.partial_path:
            self.partial_path.unlink(missing_ok=True)
            self.partial_path = None


def _received(file: IncomingFile) -> int:
    return file.received


def _new_partial(path: Path) -> Path:
    """Make NAME.partial, or NAME.2.partial if that is taken, and as private as `path` is."""
    mode = path.stat().st_mode & 0o666 | 0o600 if path.exists() else 0o666
    names = (f"{path.name}.{number}.partial" for number in itertools.count(2))
    name = f"{path.name}.partial"
    while os.path.lexists(path.with_name(name)):
        name = next(names)
    path.with_name(name).touch(mode, exist_ok=False)
    return path.with_name(name)

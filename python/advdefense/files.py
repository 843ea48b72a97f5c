"""Paths as users give them, and writing a file whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .pipes import STANDARD_STREAM, is_stream, read_stream, stream_writer

_COPY_BYTES = 1 << 20


def resolve_path(name: str | Path) -> Path:
    """The absolute path that `name` means, with `~` expanded, or STANDARD_STREAM for `-`.

    Call it once, where a path enters: in a command's parser, or a block's constructor. Links are
    not followed, since it is the link's name that tells a recording's format.
    """
    # A command points descriptor 1 at standard error, so that one's names must not be opened.
    if str(name) in ("-", "/dev/stdout", "/dev/fd/1"):
        return STANDARD_STREAM
    return Path(os.path.expanduser(name)).absolute()


def check_output(path: Path) -> None:
    """Fail now, not after the work, if `path` cannot be written."""
    if is_stream(path):
        return
    if path.is_dir():
        raise ValueError(f"cannot write {path}: it is a folder")
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {path.parent}")


def check_distinct(inputs: Iterable[Path | str | None], outputs: Iterable[Path]) -> None:
    """Refuse to write over an input, under any of its names."""
    existing = [path for path in map(Path, filter(None, inputs)) if _is_file(path)]
    for output in outputs:
        if _is_file(output) and any(map(output.samefile, existing)):
            raise ValueError(f"{output} is also an input; name another file to write")


def _is_file(path: Path) -> bool:
    return path != STANDARD_STREAM and path.is_file()


@contextmanager
def atomic_output(path: Path) -> Iterator[Path]:
    """Give a scratch file's path, which replaces `path` if the block ends without an exception.

    A file that is replaced keeps its mode. A pipe, a device or `-` is sent the scratch file's
    content instead. If the block leaves no scratch file, `path` stays as it was.
    """
    check_output(path)
    target = None if is_stream(path) else path.resolve()
    with tempfile.TemporaryDirectory(
        dir=target.parent if target else None, prefix=".advdefense-"
    ) as folder:
        partial = Path(folder, path.name)
        yield partial
        if not partial.exists():
            return
        with partial.open("rb") as file:
            if target is None:
                with stream_writer(path) as write:
                    while data := file.read(_COPY_BYTES):
                        write(data)
                return
            os.fsync(file.fileno())  # some file systems report a full disk only now
        if target.exists():
            shutil.copymode(target, partial)
        os.replace(partial, target)


@contextmanager
def seekable_input(path: Path) -> Iterator[Path]:
    """Give `path`, or if it is a pipe or `-`, a scratch file with all that came through it."""
    if not is_stream(path):
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="advdefense-") as folder:
        copy = Path(folder, path.name)
        with copy.open("wb") as file:
            file.writelines(read_stream(path, _COPY_BYTES))
        yield copy

"""Writing a file whole or not at all."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


def check_output(path: Path) -> None:
    """Fail now, not after the work, if `path` cannot be written."""
    if path.is_dir():
        raise ValueError(f"cannot write {path}: it is a folder")
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {path.parent}")


@contextmanager
def atomic_output(path: Path) -> Iterator[Path]:
    """Give a scratch path that replaces `path` if the block ends without an exception."""
    check_output(path)
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        yield path
        return
    target = path.resolve()
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".advdefense-") as folder:
        partial = Path(folder, path.name)
        yield partial
        os.replace(partial, target)


def check_distinct(inputs: Iterable[Path | str | None], outputs: Iterable[Path]) -> None:
    """Refuse to write over an input, under any of its names."""
    existing = [Path(path) for path in inputs if path and Path(path).is_file()]
    for output in outputs:
        if output.is_file() and any(map(output.samefile, existing)):
            raise ValueError(f"{output} is also an input; name another file to write")

"""Key files. No message here holds any part of one."""

import hashlib
import json
import os
import secrets
import stat
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ...bindings import native_cloak
from ...files import resolve_path
from ...pipes import STANDARD_STREAM

KEY_VERSION = 1
_KIND = "gr-advdefense key"
_KEY_BYTES = 32
_LONGEST_FILE = 4096  # bytes


@dataclass(frozen=True)
class Key:
    secret: bytes = field(repr=False)

    @classmethod
    def random(cls) -> "Key":
        return cls(secrets.token_bytes(_KEY_BYTES))

    def subkey(self, purpose: str) -> bytes:
        return native_cloak.subkey(self.secret, purpose)

    @property
    def fingerprint(self) -> str:
        """Tells keys apart, and nothing of their secrets."""
        return hashlib.sha256(b"gr-advdefense key fingerprint" + self.secret).hexdigest()[:16]


def create_key_file(path: Path) -> None:
    """Write a new key that only its owner can read. An existing file is never replaced."""
    if path == STANDARD_STREAM:
        raise ValueError("a key is never printed; name a file to write")
    text = json.dumps({"kind": _KIND, "version": KEY_VERSION, "key": Key.random().secret.hex()})
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        raise ValueError(f"{path} exists, and a key is never overwritten") from None
    try:
        with open(descriptor, "w") as file:
            file.write(text + "\n")
            file.flush()
            os.fsync(descriptor)
    except BaseException:
        path.unlink()
        raise


@contextmanager
def scratch_key() -> Iterator[Path]:
    """A new key's file, for a simulation. It is deleted afterwards."""
    with tempfile.TemporaryDirectory() as folder:
        create_key_file(key_file := Path(folder, "key"))
        yield key_file


def load_key(key_file: str | Path) -> Key:
    """Read the file that `create_key_file` wrote, and warn if other users can read it too."""
    if not key_file:
        raise ValueError("there is no default key; make one with `advdefense keygen FILE`")
    path = resolve_path(key_file)
    if not os.path.isfile(path):  # which, unlike Path.is_file, never raises with the name
        raise ValueError(
            "no key file by that name, which is not repeated here in case it is a secret; "
            "expected the path of a file from `advdefense keygen`"
        )
    with path.open("rb") as file:
        content = file.read(_LONGEST_FILE)
    text = content.decode(json.detect_encoding(content), errors="replace")
    secret = native_cloak.parse_key(text, str(path).encode(errors="replace"))
    # Not refused: a copy to the other end often arrives so, and some media have no modes.
    if path.stat().st_mode & (stat.S_IRGRP | stat.S_IROTH):
        warnings.warn(
            f"other users can read the key {path}; run `chmod 600` on it, "
            "and make a new key if any of them may have",
            stacklevel=1,  # so that it is said once, however many blocks load the key
        )
    return Key(secret)

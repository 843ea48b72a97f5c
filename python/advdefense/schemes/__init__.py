"""Every defence behind one interface, `scheme.Scheme`. Links, commands and judges take any."""

import importlib
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..defenses import METHODS, Method

if TYPE_CHECKING:  # it loads GNU Radio, which a command's --help should not wait for
    from .scheme import Scheme

# Name to "module:class". Any other name, and a user's own code, is a method of the perturber.
SCHEMES = {
    "none": "scheme:Scheme",
    "generator": "perturbing:Generator",
    "mimic": "perturbing:Mimic",
    "cloak": "cloaking:Cloaking",
    "keyed": "masking:Masking",
}
BESIDE_THE_PERTURBER = tuple(name for name in SCHEMES if name not in METHODS)
OPTION = re.compile(r"@(?=\w+=)")  # starts one, as in generator@strength=0.5


def make_scheme(method: Method = None, key_file: Path | None = None, **options: Any) -> "Scheme":
    """The default is the generator. A scheme that needs no key ignores `key_file`."""
    method = "generator" if method is None or method == "" else method
    place = SCHEMES.get(method if isinstance(method, str) else "", "perturbing:Perturbing")
    module, name = place.split(":")
    kind = getattr(importlib.import_module(f"{__name__}.{module}"), name)
    given = {option: value for option, value in options.items() if value is not None}
    return kind(method, given, key_file if kind.needs_key else None)


def parse_scheme(text: str, key_file: Path | None = None) -> "Scheme":
    """From a name, which options may follow.

    >>> parse_scheme("bb-dms@decoy=QAM64@spr_db=11.5").options
    {'decoy': 'QAM64', 'spr_db': 11.5}
    """
    method, *pairs = OPTION.split(text)
    options = {}
    for name, _, value in (pair.partition("=") for pair in pairs):
        options[name] = value
        with suppress(ValueError):  # what is not a number stays text
            options[name] = json.loads(value)
    return make_scheme(method, key_file, **options)


def chosen_scheme(method: Method, key_file: Path | None, **options: Any) -> "Scheme":
    """One end's choice, in which a key with no name means keyed mode."""
    scheme = make_scheme(method or ("keyed" if key_file else None), key_file, **options)
    check_key([scheme], key_file)
    return scheme


def check_key(schemes: Iterable["Scheme"], key_file: Path | None) -> None:
    """A key that no scheme uses is refused too, since its owner expects it to protect them."""
    if any(scheme.needs_key for scheme in schemes) != bool(key_file):
        raise ValueError(
            "--key-file and the defence keyed or cloak go together; there is no default key, "
            "so make one with `advdefense keygen`"
        )

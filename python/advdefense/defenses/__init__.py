"""Transmitter-side defences: one file a method, all behind `interface.Defense`."""

import importlib
import inspect
from pathlib import Path
from typing import Any

from .interface import Defense

# Method name to "module:class". Modules load on use, because most of them need torch.
METHODS = {
    "generator": "generator.streaming:Generator",
    "pdms": "pdms:Pdms",
    "bb-dms": "bb_dms:BbDms",
    "bdms": "ber_aware:Bdms",
    "bodms": "ber_aware:Bodms",
    "rni": "rni:Rni",
}


def resolve_method(method: str | None, model: str | Path | None) -> str:
    """The named method, or by default the generator, unless `model` is a classifier."""
    if not method:
        return "pdms" if model and Path(model).suffix != ".npz" else "generator"
    if method not in METHODS:
        raise ValueError(f"unknown method {method!r}; expected one of {', '.join(METHODS)}")
    return method


def make_defense(
    method: str | None = None, sps: int = 8, model: str | Path | None = None, **options: Any
) -> Defense:
    """Build a defence. `options` go to its class; those that are None or "" are left out."""
    method = resolve_method(method, model)
    module, name = METHODS[method].split(":")
    build = getattr(importlib.import_module(f"{__name__}.{module}"), name)
    given = {
        key: value for key, value in (options | {"model": model}).items() if value not in (None, "")
    }
    known = _keywords(build)
    if unknown := given.keys() - known:
        raise ValueError(
            f"the method {method} got an unexpected keyword argument {min(unknown)!r}; "
            f"it takes {', '.join(sorted(known))}"
        )
    return build(sps=sps, **given)


def _keywords(build: type) -> set[str]:
    """What a class takes, with what it hands on to its bases as `**options`."""
    parameters = inspect.signature(build).parameters.values()
    named = {parameter.name for parameter in parameters if parameter.kind != parameter.VAR_KEYWORD}
    return named if len(named) == len(parameters) else named | _keywords(build.__bases__[0])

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
    try:
        inspect.signature(build).bind(sps=sps, **given)
    except TypeError as error:
        raise ValueError(f"the method {method} {error}") from error
    return build(sps=sps, **given)

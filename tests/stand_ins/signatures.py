"""Holds a stand-in to the calls that the installed binding declares."""

import functools
import inspect
import re

_KINDS = {"int": int, "float": (int, float), "str": str, "bool": bool}


def accepts(method, arguments):
    """Whether one of a pybind11 method's signatures takes these positional arguments."""
    for signature in re.findall(r"\w+\((?:self: [\w.]+(?:, )?)?(.*)\) ->", method.__doc__):
        parameters = [part for part in signature.split(", ") if part]
        types = [part.partition(": ")[2].partition(" = ")[0] for part in parameters]
        required = sum(" = " not in part for part in parameters)
        if "*args" not in signature and required <= len(arguments) <= len(parameters):
            pairs = zip(arguments, types, strict=False)
            if all(isinstance(value, _KINDS.get(name, object)) for value, name in pairs):
                return True
    return False


def standing_for(real):
    """Check each call to the decorated class's own public methods against `real`."""

    def checked(method):
        declared = getattr(real, method.__name__)

        @functools.wraps(method)
        def call(self, *arguments):
            assert accepts(declared, arguments), (method.__name__, arguments)
            return method(self, *arguments)

        return call

    def decorate(kind):
        for name, method in list(vars(kind).items()):
            if inspect.isfunction(method) and not name.startswith("_"):
                setattr(kind, name, checked(method))
        return kind

    return decorate

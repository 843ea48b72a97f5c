"""Finds the files that a user's defence consists of, so that results follow a change in any."""

import ast
import inspect
import itertools
import sys
from collections.abc import Iterator
from pathlib import Path

from ..defenses import Method, is_ours, sources

_LIBRARIES = {"site-packages", "dist-packages"}


def code_files(method: Method) -> list[Path]:
    """Its file, and then all that this imports, less libraries. Imports in functions count."""
    if is_ours(method):
        return []
    first = sources.source_file(method)
    if not first and (not isinstance(method, str) or method in sources.installed_names()):
        first = Path(getattr(inspect.getmodule(sources.load(method)), "__file__", None) or "")
    if not first or not first.is_file():
        return []
    standard = Path(inspect.getfile(ast)).parent
    roots = [
        root
        for root in (Path(entry).absolute() for entry in sys.path)
        if _LIBRARIES.isdisjoint(root.parts) and not root.is_relative_to(standard)
    ]
    found = [first]
    for file in found:  # which grows
        imported = dict.fromkeys(_imports(file, [first.parent, *roots]))
        found += [path for path in imported if path not in found]
    return found


def _imports(file: Path, roots: list[Path]) -> Iterator[Path]:
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except (SyntaxError, ValueError):  # loading it will say so
        return
    for node in nodes:
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        level, module = getattr(node, "level", 0), getattr(node, "module", None) or ""
        for alias in node.names:
            parts = [part for part in f"{module}.{alias.name}".split(".") if part]
            for root in list(file.parents)[level - 1 : level] if level else roots:
                for stem in itertools.accumulate(parts, Path.joinpath, initial=root):
                    files = [stem / "__init__.py", Path(f"{stem}.py")] if stem != root else []
                    yield from filter(Path.is_file, files)

"""What the writers of CSV share."""

from typing import Any


def as_text(value: Any) -> Any:
    """Keeps a spreadsheet from running a string as a formula."""
    if not isinstance(value, str):
        return value
    is_formula = value.startswith(("\t", "\r")) or value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value

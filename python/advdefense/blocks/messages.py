"""Reading control messages."""

from typing import Any

import pmt


def settings_in(message: Any) -> dict[str, Any]:
    """The entries of a dictionary or of one (key . value) pair."""
    content = pmt.to_python(message)
    if isinstance(content, tuple) and len(content) == 2:
        content = dict([content])
    if not isinstance(content, dict):
        raise ValueError(f"expected a dictionary or a (key . value) pair, got {content!r}")
    return content

"""What a subcommand hands back."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Report:
    text: str  # for people
    data: dict[str, Any] = field(default_factory=dict)  # for --json: fractions, not percent
    failure: str = ""  # if set, goes to stderr and makes the exit status 1

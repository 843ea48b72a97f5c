"""How a Python block fails. An exception that escapes `work()` would hang the flowgraph."""

import functools
import logging
from collections.abc import Callable
from typing import Any

WORK_DONE = -1


class Fallible:
    """A block that stops its flowgraph on an exception, logs it, and keeps it in `error`."""

    error: Exception | None = None

    def fail(self, error: Exception) -> None:
        if self.error is None:
            self.error = error
            name = type(self).__name__.strip("_")
            logging.getLogger("advdefense").error("%s stopped the flowgraph: %s", name, error)

    def check(self) -> None:
        """Raise the error that stopped this block, if one did."""
        if self.error is not None:
            raise self.error


def stops_on_error(method: Callable[..., Any]) -> Callable[..., Any]:
    """For `work()` and the message handlers of a `Fallible`. After an error, none runs again."""

    @functools.wraps(method)
    def guarded(self: Fallible, *arguments: Any) -> Any:
        if self.error is None:
            try:
                return method(self, *arguments)
            except Exception as error:
                self.fail(error)
        return WORK_DONE

    return guarded

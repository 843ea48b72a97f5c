"""How a block fails. An exception that escapes `work()` would hang the flowgraph."""

import atexit
import functools
import logging
from collections.abc import Callable
from typing import Any

from ..bindings.native_blocks import exit_with_failure
from .lifetime import KeptAlive

WORK_DONE = -1


class _Failure:
    """A block's first error. It does not refer to the block, so C++ can hold it with no cycle."""

    def __init__(self, block_name: str) -> None:
        self._block_name = block_name
        self.error: Exception | None = None

    def record(self, error: Exception) -> None:
        if self.error is None:
            self.error = error
            _unseen.add(id(self))
            logger = logging.getLogger("advdefense")
            logger.error("%s stopped the flowgraph: %s", self._block_name, error)

    def record_raised(self, raise_it: Callable[[], None]) -> None:
        try:
            raise_it()
        except Exception as error:
            self.record(error)


_unseen: set[int] = set()  # the failures that the program has not asked about


@atexit.register
def _fail_if_any_went_unseen() -> None:
    """`run()` returns as usual after a failure, so a script would otherwise report success."""
    if _unseen:
        exit_with_failure()


class Fallible(KeptAlive):
    """A block that stops its flowgraph on an exception, logs it, and keeps it in `error`."""

    _failure: _Failure

    def __new__(cls, *arguments: Any, **options: Any) -> Any:
        self = super().__new__(cls)
        self._failure = _Failure(cls.__name__.strip("_"))
        return self

    @property
    def error(self) -> Exception | None:
        """The error that stopped this block, if one did."""
        if error := self._failure.error:
            _unseen.discard(id(self._failure))
        return error

    def has_failed(self) -> bool:
        """For the block itself. Unlike `error`, it does not count as the program having asked."""
        return self._failure.error is not None

    def fail(self, error: Exception) -> None:
        self._failure.record(error)

    def check(self) -> None:
        """Raise the error that stopped this block, if one did."""
        if error := self.error:
            raise error


class Native(Fallible):
    """Goes ahead of a C++ `stream_block` among a class's bases, and keeps its failure."""

    def __init__(self, *arguments: Any) -> None:
        block: Any = super()
        block.__init__(*arguments)
        block.on_failure(self._failure.record_raised)


def stops_on_error(method: Callable[..., Any]) -> Callable[..., Any]:
    """For `work()` and the message handlers of a `Fallible`. After an error, none runs again."""

    @functools.wraps(method)
    def guarded(self: Fallible, *arguments: Any) -> Any:
        if not self.has_failed():
            try:
                return method(self, *arguments)
            except Exception as error:
                self.fail(error)
        return WORK_DONE

    return guarded

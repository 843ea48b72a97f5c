"""The compiled modules: NAME.cc here builds NAME."""

import os
from typing import TYPE_CHECKING, Any

INSTRUCTION_SET_VARIABLE = "ADVDEFENSE_INSTRUCTION_SET"

if _name := os.environ.get(INSTRUCTION_SET_VARIABLE):
    from .native_kernels import use_instruction_set

    use_instruction_set(_name)

if TYPE_CHECKING:  # a type checker cannot see into compiled modules

    def __getattr__(name: str) -> Any: ...

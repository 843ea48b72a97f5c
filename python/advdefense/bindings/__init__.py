"""The compiled modules: NAME.cc here builds NAME."""

import os

INSTRUCTION_SET_VARIABLE = "ADVDEFENSE_INSTRUCTION_SET"

if _name := os.environ.get(INSTRUCTION_SET_VARIABLE):
    from .native_kernels import use_instruction_set

    use_instruction_set(_name)

import os

# Tests run side by side, and small problems only lose from threads.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

import numpy as np
import pytest
from gnuradio.advdefense.bindings import native_kernels
from gnuradio.advdefense.defenses.keyed.keys import create_key_file


@pytest.fixture
def rng():
    return np.random.default_rng(2718)


@pytest.fixture
def key_file(tmp_path):
    create_key_file(tmp_path / "link.key")
    return tmp_path / "link.key"


@pytest.fixture(params=native_kernels.instruction_sets())
def each_instruction_set(request):
    before = native_kernels.instruction_set()
    native_kernels.use_instruction_set(request.param)
    yield request.param
    native_kernels.use_instruction_set(before)

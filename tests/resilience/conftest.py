import numpy as np
import pytest
from gnuradio.advdefense.resilience.model_files import load_networks
from gnuradio.advdefense.resilience.windows import draw


@pytest.fixture(scope="package")
def networks():
    return load_networks()


@pytest.fixture(scope="package")
def batch():
    """Windows and labels that no training or tuning used."""
    return draw(100, np.random.default_rng([1, 2]))

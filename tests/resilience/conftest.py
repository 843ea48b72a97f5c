import numpy as np
import pytest
from gnuradio.advdefense.resilience.frames import PAPER_LINK
from gnuradio.advdefense.resilience.model_files import load_networks


@pytest.fixture(scope="package")
def networks():
    return load_networks()


@pytest.fixture(scope="package")
def batch():
    """Frames and labels that no training or tuning used."""
    return PAPER_LINK.draw(100, np.random.default_rng([1, 2]))

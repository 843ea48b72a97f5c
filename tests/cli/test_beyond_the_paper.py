"""A modulation that is only an entry in the table works wherever no network is needed."""

import pytest
from gnuradio import advdefense
from support import call


def test_a_file_crosses_the_framed_link_as_16apsk(tmp_path, rng):
    (tmp_path / "in").write_bytes(data := rng.bytes(3000))
    air, link = tmp_path / "air.cf32", ("--modulation", "16APSK")
    call("tx", *link, "--defense", "none", tmp_path / "in", "--sink", air)
    call("rx", *link, "--source", air, tmp_path / "out")
    assert (tmp_path / "out").read_bytes() == data


def test_the_generator_refuses_what_it_was_not_trained_for():
    with pytest.raises(ValueError, match=r"this generator covers .*, not 4FSK. The cloak"):
        advdefense.perturber("FSK4")

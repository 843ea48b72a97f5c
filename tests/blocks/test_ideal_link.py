import gc

import numpy as np
import pytest
from gnuradio import advdefense, blocks, channels, gr
from gnuradio.advdefense.phy.codes import CODES
from gnuradio.advdefense.phy.modulations import MODULATIONS
from support import modulations_at, run_into_sink, tag, tags_of, through, wait_until

PAYLOAD = CODES["2/3"].block_payload


def assert_whole(received, bits, group):
    assert len(received) == len(bits) + -len(bits) % group
    assert np.array_equal(received[: len(bits)], bits)


def ideal_link(name, *channel, sps=8, delay=0):
    sending = [advdefense.encoder(), advdefense.modulator(name, sps)]
    receiving = [advdefense.demodulator(name, sps, delay=delay), advdefense.decoder()]
    return [*sending, *channel, *receiving]


@pytest.mark.parametrize(("name", "sps"), modulations_at(2, 3, 5, 8))
def test_the_modem_gives_back_every_bit_with_its_tags(name, sps, rng):
    bits = rng.integers(0, 2, 601).astype(np.uint8)
    modem = advdefense.modulator(name, sps), advdefense.demodulator(name, sps)
    sink = run_into_sink(bits, *modem, tags=[tag(120, "mark", 1)])
    assert_whole(sink.data(), bits, MODULATIONS[name].bits_per_symbol)
    assert tags_of(sink) == [(120, "mark", 1)]


@pytest.mark.parametrize("count", [1, PAYLOAD, 3 * PAYLOAD + 1])
@pytest.mark.parametrize(("name", "sps"), [("GFSK", 8), ("CPFSK", 3), ("QAM64", 2), ("8PSK", 8)])
def test_a_finite_stream_arrives_whole_through_the_stock_channel(name, sps, count, rng):
    bits = rng.integers(0, 2, count).astype(np.uint8)
    link = ideal_link(name, channels.channel_model(0.0, 0.0, 1.0, [1.0]), sps=sps, delay=-3)
    assert_whole(through(bits, *link), bits, PAYLOAD)


def impairments():
    return advdefense.front_end(40, taps=[1, 0, 0, 0.05]), advdefense.adversarial_channel(-40)


def test_a_short_stream_is_defended_and_impaired_to_its_end(rng):
    bits = rng.integers(0, 2, 9).astype(np.uint8)
    link = ideal_link("QPSK", advdefense.perturber("QPSK"), *impairments(), delay=-3)
    assert_whole(through(bits, *link), bits, PAYLOAD)


@pytest.mark.parametrize("name", ["GFSK", "QAM16"])
def test_it_carries_on_after_a_lock_and_after_a_restart(name, rng):
    bits = rng.integers(0, 2, PAYLOAD).astype(np.uint8)
    source, sink = blocks.vector_source_b(bits, True), blocks.vector_sink_b()
    flowgraph = gr.top_block()
    flowgraph.connect(source, *ideal_link(name, *impairments(), delay=-3), sink)
    gc.collect()  # nothing here refers to the link's blocks

    def check_a_run():
        """The bits in flight are lost, so the pattern may take up anywhere."""
        wait_until(lambda: sink.nitems_read(0))
        sink.reset()
        wait_until(lambda: len(sink.data()) > 20 * PAYLOAD)
        received = bytes(sink.data())
        flowgraph.lock()
        flowgraph.unlock()
        assert received in bytes(np.tile(bits, len(received) // PAYLOAD + 2))

    for _ in range(2):
        flowgraph.start()
        try:
            for _ in range(3):
                check_a_run()
        finally:
            flowgraph.stop()
            flowgraph.wait()

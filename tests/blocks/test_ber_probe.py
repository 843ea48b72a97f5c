import numpy as np
import pmt
import pytest
from gnuradio import advdefense, blocks, gr
from gnuradio.advdefense.evaluation.statistics import wilson_interval


def compare(sent, received, chunk=10_000_000, **options):
    flowgraph, probe, messages = (
        gr.top_block(),
        advdefense.ber_probe(**options),
        blocks.message_debug(),
    )
    for port, bits in enumerate((sent, received)):
        flowgraph.connect(blocks.vector_source_b(np.asarray(bits).tolist()), (probe, port))
    flowgraph.msg_connect(probe, "ber", messages, "store")
    flowgraph.run(chunk)
    return probe, [pmt.to_python(messages.get_message(i)) for i in range(messages.num_messages())]


@pytest.mark.parametrize("length", [64, 100, 511, 512, 513, 100_001])
def test_clean_link_reads_zero_and_counts_every_bit(length, rng):
    sent = rng.integers(0, 2, length)
    probe, _ = compare(sent, sent)
    assert (probe.locked(), probe.bits(), probe.errors(), probe.ber()) == (True, length, 0, 0.0)


@pytest.mark.parametrize("seed", range(24))
def test_counts_exactly_at_any_delay(seed):
    rng = np.random.default_rng(seed)
    sent, delay = rng.integers(0, 2, 60_000), int(rng.integers(-20_000, 20_000) >> 4 * (seed % 3))
    flips = rng.random(len(sent)) < rng.choice([1e-4, 1e-2, 0.1])
    received = np.r_[rng.integers(0, 2, max(delay, 0)), (sent ^ flips)[max(-delay, 0) :]]
    probe, _ = compare(sent, received, chunk=int(rng.choice([37, 4096])))
    compared = flips[max(-delay, 0) :]
    assert (probe.delay(), probe.bits(), probe.errors()) == (delay, len(compared), compared.sum())
    assert probe.confidence_interval() == pytest.approx(
        wilson_interval(probe.errors(), probe.bits()), abs=1e-8
    )


@pytest.mark.parametrize("lost", [1, 7, 300, 20_000])
def test_locks_again_after_lost_bits_and_blames_them_for_no_error(lost, rng):
    sent = rng.integers(0, 2, 120_000)
    received = np.delete(sent, np.r_[30_001 : 30_001 + lost, 80_300 : 80_300 + lost])
    probe, _ = compare(sent, received)
    assert (probe.locked(), probe.lock_losses(), probe.delay()) == (True, 2, -2 * lost)
    assert (probe.bits(), probe.errors()) == (len(received), 0)


def test_an_outage_with_no_slip_counts_as_errors(rng):
    sent = rng.integers(0, 2, 60_000)
    received = np.r_[sent[:20_000], rng.integers(0, 2, 9000), sent[29_000:]]
    probe, _ = compare(sent, received)
    assert (probe.bits(), probe.errors()) == (len(sent), np.sum(sent != received))


@pytest.mark.parametrize("fault", ["unrelated", "inverted", "dead", "dead on sparse data", "dies"])
def test_an_unlocked_link_never_looks_good(fault, rng):
    sent = (rng.random(30_000) < (0.05 if "sparse" in fault else 0.5)).astype(int)
    received = {
        "unrelated": rng.integers(0, 2, len(sent)),
        "inverted": 1 - sent,
        "dies": np.r_[sent[:20_000], np.zeros(10_000, int)],
    }.get(fault, np.zeros_like(sent))
    probe, messages = compare(sent, received)
    assert (probe.locked(), probe.ber(), probe.confidence_interval()) == (False, 0.5, (0, 1))
    assert all(message["ber"] == 0.5 for message in messages if not message["locked"])


def test_one_source_may_feed_both_inputs_through_a_long_delay(rng):
    flowgraph, probe = gr.top_block(), advdefense.ber_probe()
    source = blocks.vector_source_b(rng.integers(0, 2, 900_000).tolist())
    flowgraph.connect(source, (probe, 0))
    flowgraph.connect(source, blocks.skiphead(1, 200_000), (probe, 1))
    flowgraph.run()
    assert (probe.bits(), probe.errors(), probe.delay()) == (700_000, 0, -200_000)


def test_messages_carry_the_reading(rng):
    sent = rng.integers(0, 2, 400_000)
    _, messages = compare(sent, sent ^ (np.arange(len(sent)) % 100 == 0), chunk=4096)
    last = messages[-1]
    assert last["locked"] and last["ber"] == last["errors"] / last["bits"] == pytest.approx(
        0.01, rel=0.02
    )
    assert last["ber_low"] < last["ber"] < last["ber_high"]

"""The cloak on input that comes and pauses in real time."""

import time

import numpy as np
import pmt
import pytest
from cloak_support import BANDWIDTH, FRAME, band_limited, error_db
from gnuradio import advdefense, blocks, digital, filter, gr, pdu
from gnuradio.advdefense.flowgraphs.offline import collect, play
from support import noise, power, tags_of, wait_until


@pytest.fixture
def cloak(key_file):
    return advdefense.cloak(key_file, BANDWIDTH)


@pytest.fixture
def uncloak(key_file):
    return advdefense.uncloak(key_file, BANDWIDTH)


class Live:
    """A running flowgraph that is given packets one by one."""

    def __init__(self, *stages, of_bytes=False):
        kind = gr.types.byte_t if of_bytes else gr.types.complex_t
        self.source = pdu.pdu_to_tagged_stream(kind, "packet_len")
        self.sink = blocks.vector_sink_b() if of_bytes else blocks.vector_sink_c()
        self.flowgraph = gr.top_block()
        self.flowgraph.connect(self.source, *stages, self.sink)

    def __enter__(self):
        self.flowgraph.start()
        return self

    def __exit__(self, *exception):
        self.flowgraph.stop()
        self.flowgraph.wait()

    def send(self, items):
        vector = pmt.init_u8vector if items.dtype == np.uint8 else pmt.init_c32vector
        message = pmt.cons(pmt.PMT_NIL, vector(len(items), items.tolist()))
        self.source.to_basic_block()._post(pmt.intern("pdus"), message)

    def wait_for(self, items):
        wait_until(lambda: self.sink.nitems_read(0) >= items)

    def output(self):
        return np.complex64(self.sink.data())


def untagged():
    return blocks.tag_gate(gr.sizeof_gr_complex)


def packet(rng):
    return band_limited(rng, 1000, 0.3) * np.hanning(1000).astype(np.float32)


def test_a_packet_arrives_without_waiting_for_the_next(cloak, uncloak, rng):
    packets = [packet(rng), packet(rng)]
    with Live(cloak, uncloak) as live:
        for count, samples in enumerate(packets, 1):
            live.send(samples)
            live.wait_for(count * FRAME)
    for given, clean in zip(live.output().reshape(2, FRAME), packets, strict=True):
        assert error_db(given, clean) < -35


def test_a_stream_is_delayed_by_two_frames_at_most(cloak, uncloak, rng):
    clean = band_limited(rng, 9 * FRAME)
    air = collect(play([clean]), cloak)
    with Live(uncloak) as live:
        for count, frame in enumerate(air.reshape(9, -1), 1):
            live.send(frame)
            live.wait_for(count * FRAME)

    assert error_db(live.output(), clean) < -35 and (2 * FRAME + 1) * BANDWIDTH < 1500


@pytest.mark.parametrize("length_factor", [None, 1 / 7, 50])
def test_pauses_strand_nothing_and_change_nothing(length_factor, cloak, uncloak, rng):
    clean, given = band_limited(rng, 5 * FRAME), 0
    tags = untagged()
    if length_factor:
        tags = blocks.tagged_stream_multiply_length(
            gr.sizeof_gr_complex, "packet_len", length_factor
        )
    with Live(tags, cloak, uncloak) as live:
        for chunk in np.split(clean, [2509, 2509 + 3101])[: 1 if length_factor else 3]:
            live.send(chunk)
            live.wait_for(given := given + len(chunk))
    assert len(live.output()) == given and error_db(live.output(), clean[:given]) < -35


@pytest.mark.parametrize("corrects_lengths", [True, False])
@pytest.mark.parametrize("resampler", ["rational", "arbitrary"])
def test_ofdm_packets_come_one_by_one_from_behind_a_resampler(
    resampler, corrects_lengths, key_file, rng
):
    up = filter.pfb.arb_resampler_ccf(2.0)
    if resampler == "rational":
        up = filter.rational_resampler_ccc(2, 1)
    stages = [
        digital.ofdm_tx(packet_length_tag_key="packet_len"),
        digital.burst_shaper_cc([], 80, 80, False, "packet_len"),
        up,
        blocks.tagged_stream_multiply_length(
            gr.sizeof_gr_complex, "packet_len", 1 + corrects_lengths
        ),
        advdefense.cloak(key_file, 0.45),
        advdefense.uncloak(key_file, 0.45),
        untagged(),
        filter.rational_resampler_ccc(1, 2),
        digital.ofdm_rx(packet_length_tag_key="rx_len"),
    ]
    packets = [rng.integers(0, 256, size, np.uint8) for size in (40, 90, 17, 60)]
    with Live(*stages, of_bytes=True) as live:
        for count, data in enumerate(packets, 1):
            live.send(data)
            if corrects_lengths or count > 1:
                live.wait_for(sum(map(len, packets[:count])))
            else:  # it leaves, but only a second tag shows that it was a whole packet
                wait_until(lambda: stages[5].nitems_written(0) > 1800)
    assert bytes(live.sink.data()) == np.concatenate(packets).tobytes()


def test_an_outage_does_not_become_a_delay_and_its_count_waits_for_the_next_frame(
    cloak, uncloak, rng
):
    air = collect(play([clean := band_limited(rng, 30 * FRAME)]), cloak).reshape(30, -1)
    air[3:27] = noise(rng, 24 * FRAME, 20).reshape(24, -1)
    with Live(uncloak) as live:
        for frame in air[:27]:
            live.send(frame)
        live.wait_for(23 * FRAME)
        assert uncloak.frames_lost() is None
        for frame in air[27:]:
            live.send(frame)
        live.wait_for(30 * FRAME)
    assert uncloak.frames_lost() == 24 and len(live.output()) == 30 * FRAME
    assert error_db(live.output()[27 * FRAME :], clean[27 * FRAME :]) < -35


@pytest.mark.parametrize("is_tagged", [True, False])
def test_while_idle_it_can_send_frames_that_look_the_same(is_tagged, key_file, uncloak, rng):
    cloak, clean = advdefense.cloak(key_file, BANDWIDTH, idle=True), packet(rng)
    gate = blocks.tag_gate(gr.sizeof_gr_complex, is_tagged)
    with Live(gate, cloak, blocks.throttle(gr.sizeof_gr_complex, 1e6)) as live:
        live.wait_for(2 * FRAME)
        live.send(clean)
        live.wait_for((cloak.frames() + 400) * FRAME)
    air = live.output()
    frames = air[: len(air) // FRAME * FRAME].reshape(-1, FRAME)
    assert [power(frame) for frame in frames] == pytest.approx([1] * len(frames), abs=0.04)
    assert [key for _, key, _ in tags_of(live.sink) if key != "packet_len"] == ["tx_sob"]
    given = collect(play([frames.ravel()]), uncloak)
    assert error_db(np.trim_zeros(given, "f"), clean) < -35
    assert uncloak.frames_lost() == 0


def test_filling_idle_time_never_cuts_a_stream_that_falters(key_file, uncloak, rng):
    cloak, clean = advdefense.cloak(key_file, BANDWIDTH, idle=True), band_limited(rng, 6 * FRAME)
    faltering = (time.sleep(0.02) or chunk for chunk in np.array_split(clean, 7))
    given = np.trim_zeros(collect(play(faltering), cloak, uncloak), "f")
    assert cloak.frames() > len(given) // FRAME >= 6 and error_db(given, clean) < -35


def test_given_the_sample_rate_idle_frames_do_not_fill_a_queue_that_would_take_any_number(key_file):
    cloak, start = (
        advdefense.cloak(key_file, BANDWIDTH, idle=True, sample_rate=1e6),
        time.monotonic(),
    )
    with Live(cloak) as live:
        live.wait_for(300_000)
    assert cloak.frames() * FRAME < (time.monotonic() - start + 0.045) * 1e6

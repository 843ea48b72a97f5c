import re
import time

import numpy as np
import pmt
import pytest
from cloak_support import BANDWIDTH, FRAME, band_limited, error_db
from gnuradio import advdefense, blocks, channels, gr, pdu
from gnuradio.advdefense.evaluation.stock_receivers.links import MULTIPATH
from gnuradio.advdefense.flowgraphs.offline import collect, play
from support import noise, power, run_into_sink, tag, tags_of, wait_until


@pytest.fixture
def cloak(key_file):
    return advdefense.cloak(key_file, BANDWIDTH)


@pytest.fixture
def uncloak(key_file):
    return advdefense.uncloak(key_file, BANDWIDTH)


@pytest.mark.parametrize("samples", [500, FRAME, FRAME + 1, 3 * FRAME - 1])
def test_a_stream_comes_back_in_whole_frames(samples, cloak, uncloak, rng):
    clean = band_limited(rng, samples, 0.3) * np.hanning(samples).astype(np.float32)
    given = collect(play([clean]), cloak, uncloak)
    assert len(given) == -(-samples // FRAME) * FRAME == cloak.frames() * cloak.frame_length()
    assert error_db(given, clean) < -50 and uncloak.frames_lost() == 0


def test_no_input_gives_no_frames(cloak, uncloak):
    assert not len(collect(play([]), cloak, uncloak)) and cloak.frames() == 0


@pytest.mark.parametrize("ppm", [-150, 50])
def test_a_stream_stays_continuous_under_a_clock_offset(ppm, cloak, uncloak, rng):
    clean = band_limited(rng, 30 * FRAME)  # over which the clocks part by 40 samples or more
    channel = advdefense.front_end(35, 0.005, ppm, dc_offset=0.05j)
    given = collect(play([clean]), cloak, channel, uncloak)
    assert len(given) == len(clean) and error_db(given[-FRAME:], clean[-FRAME:]) < -30
    assert uncloak.snr_db() > 30


def test_the_widest_band_passes_the_stock_channel_model_with_the_tutorials_echoes(key_file, rng):
    ends = [block(key_file, 0.7) for block in (advdefense.cloak, advdefense.uncloak)]
    clean = band_limited(rng, 4 * ends[0].frame_length(), 0.7)
    channel = channels.channel_model(0.0, 0.005, 1.00005, MULTIPATH)
    given = collect(play([clean]), ends[0], channel, ends[1])
    assert len(given) == len(clean) and error_db(given, clean) < -30


def test_bursts_carry_the_radios_tags_and_none_of_the_inputs(cloak, rng):
    clean, when = band_limited(rng, FRAME + 4000), (7, 0.25)
    tags = [
        *(tag(0, "tx_sob", True), tag(0, "packet_len", 1000), tag(999, "tx_eob", True)),
        *(tag(1000, "tx_time", when), tag(1000, "tx_sob", True), tag(1000, "modulation", "QPSK")),
        *(tag(2000, "frame_len", 7), tag(len(clean) - 1, "tx_eob", True)),
    ]
    assert tags_of(run_into_sink(clean, cloak, tags=tags, chunk=777)) == [
        *((0, "packet_len", FRAME), (0, "tx_sob", True), (FRAME - 1, "tx_eob", True)),
        *((FRAME, "packet_len", FRAME), (FRAME, "tx_sob", True), (FRAME, "tx_time", when)),
        *((2 * FRAME, "packet_len", FRAME), (3 * FRAME - 1, "tx_eob", True)),
    ]


def test_length_tags_that_count_something_else_do_not_cut_the_signal(cloak, uncloak, rng):
    clean = band_limited(rng, 2 * FRAME)
    tags = [tag(at, "packet_len", 16) for at in range(0, len(clean), 512)]
    given = np.complex64(run_into_sink(clean, cloak, uncloak, tags=tags).data())
    assert len(given) == len(clean) and error_db(given, clean) < -40


class Live:
    """A running flowgraph that is given packets one by one."""

    def __init__(self, *stages):
        self.source = pdu.pdu_to_tagged_stream(gr.types.complex_t, "packet_len")
        self.sink, self.flowgraph = blocks.vector_sink_c(), gr.top_block()
        self.flowgraph.connect(self.source, *stages, self.sink)

    def __enter__(self):
        self.flowgraph.start()
        return self

    def __exit__(self, *exception):
        self.flowgraph.stop()
        self.flowgraph.wait()

    def send(self, samples):
        message = pmt.cons(pmt.PMT_NIL, pmt.init_c32vector(len(samples), samples.tolist()))
        self.source.to_basic_block()._post(pmt.intern("pdus"), message)

    def wait_for(self, samples):
        wait_until(lambda: self.sink.nitems_read(0) >= samples)


def packet(rng):
    return band_limited(rng, 3000, 0.3) * np.hanning(3000).astype(np.float32)


def test_a_packet_arrives_without_waiting_for_the_next(cloak, uncloak, rng):
    packets = [packet(rng), packet(rng)]
    with Live(cloak, uncloak) as live:
        for count, samples in enumerate(packets, 1):
            live.send(samples)
            live.wait_for(count * FRAME)
    for given, clean in zip(np.reshape(live.sink.data(), (2, FRAME)), packets, strict=True):
        assert error_db(given, clean) < -50


def test_packets_that_came_apart_share_a_frame_but_do_not_touch(cloak, uncloak, rng, monkeypatch):
    monkeypatch.setattr("gnuradio.advdefense.blocks.cloak._PAUSE_AFTER_PACKET", 60)
    packets, core = [packet(rng) for _ in range(FRAME // 3000)], cloak._core
    gap = core.sender.geometry.symbol
    with Live(cloak, uncloak) as live:
        for count, samples in enumerate(packets[:2], 1):
            live.send(samples)
            wait_until(lambda count=count: core.sender.held > count * (3000 + gap) - 1)
        for samples in packets[2:]:
            live.send(samples)
        live.wait_for(FRAME)
    given = np.complex64(live.sink.data())
    assert error_db(given, np.r_[packets[0], np.zeros(gap), packets[1]]) < -50


@pytest.mark.parametrize("is_tagged", [True, False])
def test_while_idle_it_can_send_frames_that_look_the_same(is_tagged, key_file, uncloak, rng):
    cloak, clean = advdefense.cloak(key_file, BANDWIDTH, idle=True), packet(rng)
    gate = blocks.tag_gate(gr.sizeof_gr_complex, is_tagged)
    with Live(gate, cloak, blocks.throttle(gr.sizeof_gr_complex, 1e6)) as live:
        live.wait_for(2 * FRAME)
        live.send(clean)
        live.wait_for((cloak.frames() + 16) * FRAME)
    air = np.complex64(live.sink.data())
    frames = air[: len(air) // FRAME * FRAME].reshape(-1, FRAME)
    assert [power(frame) for frame in frames] == pytest.approx([1] * len(frames), abs=0.02)
    assert [key for _, key, _ in tags_of(live.sink) if key != "packet_len"] == ["tx_sob"]
    given = collect(play([frames.ravel()]), uncloak).reshape(-1, FRAME)
    (busy,) = given[given.any(1)]
    assert error_db(busy, clean) < -50 and uncloak.frames_lost() == 0


def test_filling_idle_time_never_cuts_a_stream_that_falters(key_file, uncloak, rng, monkeypatch):
    monkeypatch.setattr("gnuradio.advdefense.blocks.cloak._PAUSE_ELSEWHERE", 60)
    cloak, clean = advdefense.cloak(key_file, BANDWIDTH, idle=True), band_limited(rng, 3 * FRAME)
    faltering = (time.sleep(0.02) or chunk for chunk in np.array_split(clean, 7))
    given = collect(play(faltering), cloak, uncloak)
    assert cloak.frames() > len(given) // FRAME >= 3
    assert error_db(given[-len(clean) :], clean) < -40


def test_a_lost_frame_is_tagged_and_counted(cloak, uncloak, rng):
    air = collect(play([band_limited(rng, 3 * FRAME)]), cloak)
    air[FRAME : 2 * FRAME] = noise(rng, FRAME)
    sink = run_into_sink(air, uncloak, tags=[tag(5, "rx_freq", 915e6)])
    assert tags_of(sink) == [(FRAME, "frame_lost", FRAME)] and len(sink.data()) == 3 * FRAME
    assert (uncloak.frames(), uncloak.frames_lost(), uncloak.rejected()) == (2, 1, 0)


@pytest.mark.parametrize("frames", [0.1, 20])
def test_input_outside_the_band_stops_it_with_a_bandwidth_that_does(frames, cloak, key_file, rng):
    clean = band_limited(rng, int(frames * FRAME), 0.412)  # 3% is outside
    clean += band_limited(rng, len(clean), 0.5) * 0.2
    with pytest.raises(ValueError, match=r"outside a bandwidth of 0\.4 ") as error:
        collect(play([clean]), cloak)
    assert cloak.frames() < 3
    advised = float(re.search(r"a bandwidth of ([\d.]+) would do", str(error.value))[1])
    assert advised < 0.5 and len(collect(play([clean]), advdefense.cloak(key_file, advised)))


def test_a_little_outside_the_band_and_a_noise_floor_between_bursts_pass(cloak, rng):
    clean = np.r_[band_limited(rng, 2 * FRAME, 0.404), noise(rng, 8 * FRAME, 40)]
    assert len(collect(play([clean]), cloak)) == len(clean)


def test_the_widest_band_is_advised_where_it_only_just_does(cloak, key_file, rng):
    clean = band_limited(rng, FRAME) + noise(rng, FRAME, 13)  # 1.4% lies beyond 0.7
    with pytest.raises(ValueError, match=r"0\.7 would do"):
        collect(play([clean]), cloak)
    assert len(collect(play([clean]), advdefense.cloak(key_file, 0.7)))


def test_white_input_is_told_to_resample(cloak, rng):
    with pytest.raises(ValueError, match=r"the most is 0\.7"):
        collect(play([noise(rng, FRAME)]), cloak)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e38])
def test_a_bad_sample_stops_it_and_nothing_clean_leaves(value, cloak, rng):
    clean = band_limited(rng, 4 * FRAME)
    clean[2 * FRAME + 9999] = value
    air = np.complex64(run_into_sink(clean, cloak).data())
    assert "not finite" in str(cloak.error) and len(air) in (0, FRAME, 2 * FRAME)
    assert abs(np.vdot(air, clean[: len(air)])) <= 0.05 * len(air)


def test_a_bad_sample_stops_the_uncloak(uncloak):
    with pytest.raises(ValueError, match="not finite"):
        collect(play([np.complex64([1, np.nan])]), uncloak)


def test_it_carries_on_after_a_lock_and_a_restart(cloak, uncloak, rng):
    flowgraph, source = gr.top_block(), blocks.vector_source_c(band_limited(rng, 8192), True)
    flowgraph.connect(source, cloak, uncloak, blocks.null_sink(gr.sizeof_gr_complex))
    flowgraph.start()
    try:
        for steps in (("lock", "unlock"), ("stop", "wait", "start"), ()):
            enough = uncloak.frames() + 10
            wait_until(lambda enough=enough: uncloak.frames() > enough)
            for step in steps:
                getattr(flowgraph, step)()
    finally:
        flowgraph.stop()
        flowgraph.wait()
    assert cloak.error is uncloak.error is None and uncloak.rejected() == 0

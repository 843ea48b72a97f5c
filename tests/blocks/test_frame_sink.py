import numpy as np
import pytest
from gnuradio import advdefense, blocks, gr
from gnuradio.advdefense.link.known_sequence import ErrorCounter
from gnuradio.advdefense.link.packets import known_blocks
from support import tag, wait_until


def frames_of(count, **options):
    flowgraph, store = gr.top_block(), blocks.vector_sink_b()
    flowgraph.connect(source := advdefense.frame_source("QPSK", frames=count, **options), store)
    flowgraph.run()
    return np.uint8(store.data()).reshape(source.frames(), -1)


def tagged(pieces):
    """The data and the tags for a vector source, as a receiver gives them."""
    starts = np.cumsum([0, *map(len, pieces[:-1])]).tolist()
    return np.concatenate(pieces).tolist(), [tag(start, "frame_start", True) for start in starts]


@pytest.mark.parametrize("chunk", [100, 1_000_000])
def test_a_block_that_was_cut_short_costs_only_its_frame(chunk):
    pieces = list(frames_of(6))
    pieces[1], pieces[3] = pieces[1][:2001], pieces[3][:7]
    data, tags = tagged(pieces)
    flowgraph, sink = gr.top_block(), advdefense.frame_sink()
    flowgraph.connect(blocks.vector_source_b(data, False, 1, tags), sink)
    flowgraph.run(chunk)
    assert sink.transfer.lost() == [range(1, 2), range(3, 4)]
    assert (sink.errors(), sink.bits()) == (0, 9 * 1336)


@pytest.mark.parametrize("chunk", [100, 1_000_000])
@pytest.mark.parametrize(
    ("length", "damaged", "has_tags", "counts"),
    [
        (0, 3, True, (0, 6 * 1336)),
        (0, 2, True, (5, 8 * 1336)),
        (0, 3, False, (5, 8 * 1336)),
        (4, 3, True, (5, 8 * 1336)),
    ],
)
def test_only_the_frame_that_ends_an_endless_test_is_excused(
    length, damaged, has_tags, counts, chunk
):
    flowgraph, store = gr.top_block(), blocks.vector_sink_b()
    source = advdefense.frame_source("QPSK", frames=length)
    flowgraph.connect(source, blocks.head(1, frames_of(4).size), store)
    flowgraph.run()
    frames = np.uint8(store.data()).reshape(4, -1)
    frames[damaged, 2000:2005] ^= 1
    data, tags = tagged(frames)
    flowgraph, sink = gr.top_block(), advdefense.frame_sink()
    flowgraph.connect(blocks.vector_source_b(data, False, 1, tags * has_tags), sink)
    flowgraph.run(chunk)
    assert (sink.errors(), sink.bits()) == counts


def test_a_file_carries_on_after_a_stop_and_appears_while_running(tmp_path, rng):
    (tmp_path / "in").write_bytes(payload := rng.bytes(3000))
    frames = frames_of(0, path=tmp_path / "in")
    data, tags = tagged([*frames[:4], frames[4][:999]])
    source = blocks.vector_source_b(data, False, 1, tags)
    flowgraph, sink = gr.top_block(), advdefense.frame_sink(path=tmp_path / "out")
    flowgraph.connect(source, sink)
    flowgraph.run()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "out.partial"]

    source.set_data(*tagged(frames[4:]))
    source.set_repeat(True)
    flowgraph.start()
    try:
        flowgraph.lock()
        flowgraph.unlock()
        wait_until((tmp_path / "out").exists)
    finally:
        flowgraph.stop()
        flowgraph.wait()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "out"]
    assert (tmp_path / "out").read_bytes() == payload and sink.error is None


@pytest.mark.parametrize("is_file", [False, True])
def test_frames_that_are_still_to_come_are_lost_only_after_a_stop(is_file, tmp_path, rng):
    (tmp_path / "in").write_bytes(rng.bytes(3000))
    frames = frames_of(0, path=tmp_path / "in") if is_file else frames_of(9)
    data, tags = tagged([frames[0], frames[2]])
    flowgraph, sink = gr.top_block(), advdefense.frame_sink()
    # It gives the two frames, and then idles as a radio would.
    source = blocks.vector_source_b(data, False, 1, tags), blocks.null_source(1)
    mux, throttle = blocks.stream_mux(1, [len(data), 1 << 30]), blocks.throttle(1, 1e5)
    flowgraph.connect(source[0], mux, throttle, sink)
    flowgraph.connect(source[1], (mux, 1))
    flowgraph.start()
    try:
        wait_until(lambda: sink.frames() == 2)
        assert (sink.lost(), sink.frames_lost()) == ([range(1, 2)], 1)
    finally:
        flowgraph.stop()
        flowgraph.wait()
    assert (sink.lost(), sink.frames_lost()) == ([range(1, 2), range(3, 9)], 7)


@pytest.mark.parametrize("ber", [0, 1e-3, 0.1, 0.5])
def test_errors_are_the_distance_to_the_nearest_known_block(ber, rng):
    known = np.unpackbits(known_blocks(191), 1)
    heard = known[rng.integers(0, 64, 40)] ^ (rng.random((40, 1528)) < ber)
    distances = (heard[:, None, 160:-32] != known[:, 160:-32]).sum(2)
    assert ErrorCounter(191).count(np.packbits(heard, 1)) == (distances.min(1).sum(), 40 * 1336)

import zlib

import numpy as np
import pytest
from gnuradio.advdefense.link.packets import TEST_SIZE, Packet, PacketFinder
from gnuradio.advdefense.link.transfer import Transfer


def blocks_of(packet, count):
    whole = packet.to_bytes(count, 143)
    return [whole[start : start + 143] for start in range(0, len(whole), 143)]


@pytest.mark.parametrize("batch", [1, 2, 5, 99])
def test_finds_packets_of_any_size_among_damaged_blocks(batch, rng):
    packets = [Packet(index, 0, 9, 7, rng.bytes(100)) for index in range(4)]
    damaged = blocks_of(packets[1], 3)
    damaged[1] = rng.bytes(143)
    blocks = [
        *blocks_of(packets[0], 6),
        *damaged,
        rng.bytes(143),
        *blocks_of(packets[2], 1),
        *blocks_of(packets[3], 4),
    ]
    rows, finder = np.frombuffer(b"".join(blocks), np.uint8).reshape(-1, 143), PacketFinder()
    found = [finder.find(rows[start : start + batch]) for start in range(0, len(rows), batch)]
    assert [packet for some in found for packet in some] == [packets[0], *packets[2:]]


def test_version_1_packets_keep_their_layout():
    whole = Packet(2, 3, 4, 5, b"ab").to_bytes(1, 26)
    assert whole[:22].hex() == "0101000200000002000000030000000400000005" + b"ab".hex()


def cut(data, size):
    return [
        Packet(index, start, len(data), zlib.crc32(data), data[start : start + size])
        for index, start in enumerate(range(0, len(data), size))
    ]


def receive(path, packets):
    transfer = Transfer(path)
    for packet in packets:
        transfer.add(packet)
    transfer.save_partial()
    return transfer


@pytest.mark.parametrize("seed", range(20))
def test_any_arrival_order_names_exactly_the_missing(seed, tmp_path):
    rng = np.random.default_rng(seed)
    packets = cut(data := rng.bytes(1234), 100)
    arrivals = rng.integers(0, 13, rng.integers(1, 60)).tolist()
    stray = cut(b"other", 2)[0]
    transfer = receive(tmp_path / "file", [stray, *(packets[index] for index in arrivals)])

    missing = sorted(set(range(13)) - set(arrivals))
    assert [index for gap in transfer.lost() for index in gap] == missing
    assert (transfer.is_complete, transfer.foreign_frames) == (not missing, 1)
    expected = bytes(0 if place // 100 in missing else byte for place, byte in enumerate(data))
    (written,) = tmp_path.iterdir()
    assert written.name == ("file.partial" if missing else "file")
    assert written.read_bytes() == expected


@pytest.mark.parametrize("seed", range(20))
def test_frames_of_mixed_sizes_name_exactly_the_missing_bytes(seed, tmp_path):
    rng = np.random.default_rng(seed)
    packets = [packet for size in (10, 25, 64) for packet in cut(bytes(range(1, 251)), size)]
    arrivals = [packets[index] for index in rng.integers(0, len(packets), rng.integers(1, 50))]
    file = receive(tmp_path / "file", arrivals).file

    missing = set(range(250)) - {byte - 1 for packet in arrivals for byte in packet.data}
    assert [place for gap in file.missing() for place in gap] == sorted(missing)
    assert (file.received, file.is_whole) == (250 - len(missing), not missing)
    (written,) = tmp_path.iterdir()
    assert written.read_bytes() == bytes(0 if at in missing else at + 1 for at in range(250))


def test_neither_a_wrong_checksum_nor_a_partial_file_harms_what_was_there(tmp_path):
    for name in ("file", "file.partial"):
        (tmp_path / name).write_text("before")
    transfer = receive(tmp_path / "file", [Packet(0, 0, 3, 123, b"bad")])
    assert not transfer.is_complete
    contents = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert contents == {"file": "before", "file.partial": "before", "file.2.partial": "bad"}


def test_the_first_whole_file_is_kept_and_a_second_is_told_of(tmp_path):
    strays = [cut(bytes([index]) * 9, 1)[0] for index in range(40)]
    first = cut(b"the first", 4)
    transfer = receive(tmp_path / "file", [first[0], *strays, *first[1:]])
    assert transfer.is_complete and not transfer.has_rival and transfer.foreign_frames == 40
    transfer.add(*cut(b"second", 9))
    assert transfer.has_rival and (tmp_path / "file").read_bytes() == b"the first"


def test_a_test_sequence_that_starts_again_is_counted_on():
    endless = [Packet(number, 0, TEST_SIZE, 0, b"") for number in (7, 8, 8, 11, 0, 1)]
    finite = [Packet(number, 5, TEST_SIZE, 0, b"") for number in (1, 2)]
    transfer = receive(None, endless + finite)
    assert (transfer.frames, transfer.lost()) == (7, [range(9, 11), range(1), range(3, 5)])
    assert Transfer(None).lost() is None

import numpy as np
import pytest
from gnuradio.advdefense.link.packets import Packet, PacketFinder
from gnuradio.advdefense.link.transfer import Transfer


def blocks_of(packet, count):
    whole = packet.to_bytes(count, 143)
    return [whole[start : start + 143] for start in range(0, len(whole), 143)]


def test_finds_packets_of_any_size_among_damaged_blocks(rng):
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
    assert list(filter(None, map(PacketFinder().add, blocks))) == [packets[0], *packets[2:]]


def test_version_1_packets_keep_their_layout():
    whole = Packet(2, 3, 4, 5, b"ab").to_bytes(1, 26)
    assert whole[:22].hex() == "0101000200000002000000030000000400000005" + b"ab".hex()


@pytest.mark.parametrize("seed", range(20))
def test_any_arrival_order_names_exactly_the_missing(seed, tmp_path):
    rng = np.random.default_rng(seed)
    data, transfer = rng.bytes(1234), Transfer(tmp_path / "file")
    arrivals = rng.integers(0, 13, rng.integers(1, 60)).tolist()
    for index in arrivals:
        transfer.add(Packet(index, 100 * index, len(data), 1, data[100 * index :][:100]))
    transfer.add(Packet(0, 0, 5, 2, b"other"))
    transfer.close()

    missing = sorted(set(range(13)) - set(arrivals))
    assert [index for gap in transfer.lost() for index in gap] == missing
    assert (transfer.is_complete, transfer.foreign_frames) == (not missing, 1)
    expected = bytes(0 if place // 100 in missing else byte for place, byte in enumerate(data))
    assert (tmp_path / "file").read_bytes() == expected

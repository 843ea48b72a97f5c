#include <gnuradio/advdefense/uncloak.h>

namespace gr::advdefense
{

namespace
{
// Only the next frame can tell whether any were lost. After this long without one, zeros go out as
// the air passes, so that an outage does not become a delay. A sender that pauses says so sooner.
constexpr std::chrono::milliseconds LONGEST_WAIT(300);
constexpr int LARGEST_TAKE = 1 << 15;

const auto STATION = pmt::mp("station"), SNR = pmt::mp("snr_db"), LOST = pmt::mp("frame_lost");
} // namespace

uncloak::sptr uncloak::make(const std::string& key_file, double bandwidth, int station)
{
    return gnuradio::make_block_sptr<uncloak>(load_key(key_file), bandwidth, station);
}

uncloak::uncloak(const secret& key, double bandwidth, int station)
    : stream_block("uncloak", sizeof(sample), sizeof(sample), LARGEST_TAKE),
      d_receiver(key, bandwidth, station), d_zeros(frame_length())
{
    set_min_output_buffer(0, 2 * LARGEST_TAKE);
}

cloak_receiver::tally uncloak::counts() const
{
    std::lock_guard lock(d_mutex);
    return d_counts;
}

void uncloak::restart()
{
    d_receiver.restart();
    d_give_up.reset(), d_is_behind = false;
}

void uncloak::take(const void* items, int count, const std::vector<tag_t>&)
{
    d_receiver.push(static_cast<const sample*>(items), count);
    const auto now = d_receiver.counts();
    if (now.frames != d_counts.frames)
        d_last_frame = clock::now();
    d_give_up = now.is_overdue ? std::optional(d_last_frame + LONGEST_WAIT) : std::nullopt;
    d_give_up&& clock::now() > *d_give_up ? act() : release();
}

void uncloak::act()
{
    if (!d_is_behind)
        d_receiver.give_up(), d_give_up.reset();
    release();
}

void uncloak::finish()
{
    d_receiver.finish();
    d_give_up.reset();
    release();
}

void uncloak::release()
{
    auto& pieces = d_receiver.output();
    for (const uint64_t enough = emitted() + 2 * LARGEST_TAKE;
         !pieces.empty() && emitted() < enough;) {
        auto& piece = pieces.front();
        if (piece.zeros) {
            tag_output(emitted(), LOST, pmt::from_long(d_zeros.size()));
            emit(d_zeros.data(), d_zeros.size());
            piece.zeros -= d_zeros.size();
        } else {
            if (piece.station)
                tag_output(emitted(), STATION, pmt::from_long(*piece.station));
            for (const auto& [index, snr_db] : piece.snrs_db)
                tag_output(emitted() + index, SNR, pmt::from_double(snr_db));
            emit(piece.samples.data(), piece.samples.size());
        }
        if (!piece.zeros)
            pieces.pop_front();
    }
    d_is_behind = !pieces.empty();
    std::lock_guard lock(d_mutex);
    d_counts = d_receiver.counts();
}

} // namespace gr::advdefense

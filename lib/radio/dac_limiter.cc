#include <gnuradio/advdefense/dac_limiter.h>

#include "kernels/vectors.h"

#include <thread>
#include <utility>

namespace gr::advdefense
{

namespace
{
constexpr float FULL_SCALE = 32767 / 32768.f; // some Soapy drivers wrap +1 around
// The scheduler cannot wake a block after a time, or when its output has been read, so we poll.
constexpr std::chrono::microseconds NAP(500);
constexpr uint64_t MOST_TAG_DELAY = 1024; // samples, in a modulator's filters
constexpr uint64_t MOST_KEPT_BACK = 16;   // samples, of a burst's end, by a resampler
} // namespace

dac_limiter::dac_limiter(double backoff_db, const std::string& length_tag)
    : stream_block("dac_limiter", sizeof(sample), sizeof(sample), 1 << 15),
      d_length_key(pmt::mp(length_tag))
{
    set_backoff_db(backoff_db);
    set_min_output_buffer(0, 1 << 15);
}

void dac_limiter::set_backoff_db(double backoff_db)
{
    if (!(backoff_db >= 0 && backoff_db <= 100))
        throw std::invalid_argument(
            fmt::format("the back-off must be from 0 to 100 dB, got {}", backoff_db));
    d_gain = std::pow(10, -backoff_db / 20);
}

void dac_limiter::take(const void* items, int count, const std::vector<tag_t>& tags)
{
    d_limited.assign(static_cast<const sample*>(items), static_cast<const sample*>(items) + count);
    scale(d_limited, d_gain);
    if (!(kernels::peak(d_limited.data(), count) <= FULL_SCALE)) {
        require_finite(d_limited.data(), count);
        for (sample& value : d_limited) {
            const sample limited(std::clamp(value.real(), -FULL_SCALE, FULL_SCALE),
                                 std::clamp(value.imag(), -FULL_SCALE, FULL_SCALE));
            d_clipped += limited != value;
            value = limited;
        }
    }
    for (const tag_t& tag : tags) {
        tag_output(emitted() + tag.offset, tag.key, tag.value, tag.srcid);
        note_burst(tag, emitted() + tag.offset);
    }
    emit(d_limited.data(), count);
}

// Where there are both, tx_eob decides: one burst may hold many frames, each with its length.
void dac_limiter::note_burst(const tag_t& tag, uint64_t position)
{
    static const pmt::pmt_t START = pmt::mp("tx_sob"), END = pmt::mp("tx_eob");
    if (tag.key == START || tag.key == END) {
        d_has_marks = true;
        if (tag.key == END)
            d_burst_end = position + 1;
    } else if (tag.key == d_length_key &&
               (pmt::is_integer(tag.value) || pmt::is_uint64(tag.value))) {
        if (!std::exchange(d_has_lengths, true) && position - d_started <= MOST_TAG_DELAY)
            d_tag_delay = position - d_started;
        if (!d_has_marks)
            d_burst_end = position + (pmt::is_integer(tag.value) ? pmt::to_long(tag.value)
                                                                 : pmt::to_uint64(tag.value));
    }
}

// A filter that declares its delay moves every tag, but not the end of its output.
bool dac_limiter::burst_has_ended() const
{
    if (!d_burst_end || *d_burst_end == emitted())
        return bool(d_burst_end);
    const uint64_t reached = emitted() + d_tag_delay;
    return d_tag_delay && !d_has_marks && reached <= *d_burst_end &&
           *d_burst_end <= reached + MOST_KEPT_BACK;
}

void dac_limiter::restart()
{
    d_started = emitted(), d_tag_delay = 0;
    d_radio = radio_feed::behind(*this);
    d_has_marks = d_has_lengths = d_has_ended = false;
    d_burst_end.reset();
    d_zeros = 0;
}

void dac_limiter::forecast(int noutput_items, gr_vector_int& required)
{
    stream_block::forecast(noutput_items, required);
    if (d_radio && (d_zeros || d_radio->holds_signal()))
        required[0] = 0;
}

int dac_limiter::general_work(int noutput_items, gr_vector_int& available,
                              gr_vector_const_void_star& inputs, gr_vector_void_star& outputs)
{
    if (!d_radio)
        return stream_block::general_work(noutput_items, available, inputs, outputs);
    const int room = d_radio->room(noutput_items);
    if (room && !d_zeros) {
        const int count =
            d_has_ended ? WORK_DONE : stream_block::general_work(room, available, inputs, outputs);
        if (count > 0) {
            d_radio->given(count, true);
            return count;
        }
        if (count != WORK_DONE) {
            guarded([&] { begin_zeros(d_radio->padding(burst_has_ended())); });
            d_padded += d_zeros;
        } else if (std::exchange(d_has_ended, true) || !nitems_written(0)) {
            return WORK_DONE;
        } else {
            begin_zeros(d_radio->flush());
        }
    }
    if (room && d_zeros)
        return give_zeros(outputs[0], room);
    std::this_thread::sleep_for(NAP);
    return 0;
}

// The zeros are a burst like those before them. A sink that follows length tags drops all else.
void dac_limiter::begin_zeros(int count)
{
    d_zeros = count;
    if (count && d_has_marks && burst_has_ended())
        add_item_tag(0, nitems_written(0), pmt::mp("tx_sob"), pmt::PMT_T);
    if (count && d_has_lengths)
        add_item_tag(0, nitems_written(0), d_length_key, pmt::from_long(count));
}

int dac_limiter::give_zeros(void* output, int room)
{
    const int count = std::min(room, d_zeros);
    std::fill_n(static_cast<sample*>(output), count, sample());
    d_zeros -= count;
    if (!d_zeros && d_has_marks && (d_has_ended || burst_has_ended()))
        add_item_tag(0, nitems_written(0) + count - 1, pmt::mp("tx_eob"), pmt::PMT_T);
    d_radio->given(count, false);
    return count;
}

} // namespace gr::advdefense

#include <gnuradio/advdefense/dac_limiter.h>

#include "vectors.h"

namespace gr::advdefense
{

namespace
{
constexpr float FULL_SCALE = 32767 / 32768.f; // some Soapy drivers wrap +1 around
}

dac_limiter::dac_limiter(double backoff_db)
    : stream_block("dac_limiter", sizeof(sample), sizeof(sample), 1 << 15)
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
    for (const tag_t& tag : tags)
        tag_output(emitted() + tag.offset, tag.key, tag.value, tag.srcid);
    emit(d_limited.data(), count);
}

} // namespace gr::advdefense

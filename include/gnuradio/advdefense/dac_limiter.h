#pragma once

#include <gnuradio/advdefense/kernels.h>
#include <gnuradio/advdefense/stream_block.h>

#include <atomic>

namespace gr::advdefense
{

// Lowers a unit-power signal by `backoff_db`, and clips and counts what still exceeds full scale.
class dac_limiter : public stream_block
{
public:
    // At 12 dB even Gaussian samples clip less than once in 10^7.
    static constexpr double DEFAULT_BACKOFF_DB = 12;

    explicit dac_limiter(double backoff_db = DEFAULT_BACKOFF_DB);

    void set_backoff_db(double backoff_db);
    // Samples whose I or Q was clipped.
    uint64_t clipped() const { return d_clipped; }

private:
    void take(const void* items, int count, const std::vector<tag_t>& tags) override;
    void restart() override {}

    std::atomic<float> d_gain;
    std::atomic<uint64_t> d_clipped = 0;
    std::vector<sample> d_limited;
};

} // namespace gr::advdefense

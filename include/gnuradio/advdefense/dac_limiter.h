#pragma once

#include <gnuradio/advdefense/kernels.h>
#include <gnuradio/advdefense/radio_feed.h>
#include <gnuradio/advdefense/stream_block.h>

#include <atomic>

namespace gr::advdefense
{

// The last block before a radio. It lowers a unit-power signal by `backoff_db`, and clips and
// counts what still exceeds full scale.
//
// Drivers keep back a buffer that is not full, and discard their queue when they stop. So if a UHD
// or Soapy sink reads its output, it adds the zeros that push the signal out: when the input
// pauses, and when it ends. Any other block gets the input's samples and no more.
class dac_limiter : public stream_block
{
public:
    // At 12 dB even Gaussian samples clip less than once in 10^7.
    static constexpr double DEFAULT_BACKOFF_DB = 12;

    // `length_tag` is the key of the tag that holds a burst's length.
    explicit dac_limiter(double backoff_db = DEFAULT_BACKOFF_DB,
                         const std::string& length_tag = "packet_len");

    void set_backoff_db(double backoff_db);
    // Samples whose I or Q was clipped.
    uint64_t clipped() const { return d_clipped; }
    // The zeros that it has added at pauses.
    uint64_t padded() const { return d_padded; }

    void forecast(int noutput_items, gr_vector_int& required) override;
    int general_work(int noutput_items, gr_vector_int& available, gr_vector_const_void_star& inputs,
                     gr_vector_void_star& outputs) override;

private:
    void take(const void* items, int count, const std::vector<tag_t>& tags) override;
    void restart() override;
    void note_burst(const tag_t& tag, uint64_t position);
    bool burst_has_ended() const;
    void begin_zeros(int count);
    int give_zeros(void* output, int room);

    const pmt::pmt_t d_length_key;
    std::atomic<float> d_gain;
    std::atomic<uint64_t> d_clipped = 0, d_padded = 0;
    std::vector<sample> d_limited;

    std::optional<radio_feed> d_radio;
    bool d_has_marks = false, d_has_lengths = false; // tx_sob or tx_eob; length tags
    std::optional<uint64_t> d_burst_end;             // counted as by emitted()
    uint64_t d_started = 0, d_tag_delay = 0;         // likewise, and how far the length tags lag
    int d_zeros = 0;                                 // that are still to give
    bool d_has_ended = false;
};

} // namespace gr::advdefense

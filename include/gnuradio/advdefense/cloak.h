#pragma once

#include <gnuradio/advdefense/cloak_sender.h>
#include <gnuradio/advdefense/packet_ends.h>
#include <gnuradio/advdefense/stream_block.h>

#include <atomic>

namespace gr::advdefense
{

struct cloak_options {
    bool idle = false;                     // keeps sending while there is no input
    std::string length_tag = "packet_len"; // on the input and the output; empty for none
    int station = 0;                       // this end's number, from 1 to 255, or 0 for none
    double sample_rate = 0; // of the output. If given, idle frames do not fill a radio's queue
    bool is_real = false;   // the input has no Q, and the uncloak's output will have none
};

// Any band-limited signal to frames of keyed noise, at unit power and the same sample rate.
//
// Input that pauses is sent without waiting for more. Of the input's tags only tx_time, tx_freq and
// tx_command pass. On any failure the block ends, and check() throws the cause.
class cloak : public stream_block
{
public:
    using sptr = std::shared_ptr<cloak>;

    // `bandwidth` is the input's whole width over the sample rate, or cloak_geometry::WHOLE_BAND.
    static sptr make(const std::string& key_file, double bandwidth,
                     const cloak_options& options = {});
    cloak(const secret& key, double bandwidth, const cloak_options& options);

    int frame_length() const { return d_sender.geometry().carried; }
    int64_t frames() const { return d_frames; }

private:
    int most_to_take(int count, const std::vector<tag_t>& tags) const override;
    void take(const void* items, int count, const std::vector<tag_t>& tags) override;
    std::optional<clock::time_point> due() const override;
    void act() override;
    void finish() override;
    void restart() override;

    clock::time_point pause_deadline() const;
    void take_tagged(const sample* input, const std::vector<tag_t>& tags);
    void push(const sample* input, int count);
    void end_packet();
    void send(const cloak_sender::frame& frame);

    const cloak_options d_options;
    const pmt::pmt_t d_length_key;
    cloak_sender d_sender;
    packet_ends d_packets;
    std::atomic<int64_t> d_frames = 0;
    // The radio's tags, for the next frame's first sample and for the burst's last.
    std::vector<tag_t> d_before_frame, d_after_burst;
    bool d_is_between_packets = true;
    double d_rate = 0; // by which idle frames keep to the clock, or 0 if the sink paces them
    clock::time_point d_last_input, d_air_end; // the second is when all sent will have left
};

} // namespace gr::advdefense

#pragma once

#include <gnuradio/block.h>

#include <chrono>
#include <functional>
#include <optional>

namespace gr::advdefense
{

// What a source or sink of gr-soapy drives, "usrp" for a sink of gr-uhd, or nothing for any other
// block. It is "" for gr-soapy's if this build cannot ask them.
std::optional<std::string> hardware_of(const gr::basic_block& block);

// How a radio's driver holds the samples that it is given.
struct driver_queue {
    // `hardware` is as from hardware_of(), or a Soapy driver's name. `rate` is in samples a second.
    driver_queue(std::string hardware, double rate);

    int buffer; // samples; it keeps a buffer back until that is full. 0 if it keeps nothing back
    int flush;  // samples: more than it can hold, all of which it discards when the stream stops
    // SoapyHackRF 0.3.3 keeps the first part of a write that runs over a buffer's end, and then,
    // if the next buffer is not free in time, reports that it took nothing.
    bool repeats_split_writes;
};

// The sample rate of a Soapy sink whose queue holds seconds, if `block` feeds one, directly or
// through one more block. Otherwise 0. Call it once the flowgraph starts.
double rate_of_long_queue_behind(const gr::block& block);

// Says what a radio sink may be given, and when it needs zeros to send what it has.
class radio_feed
{
public:
    // For the radio sink that reads `block`'s output, if one does. Call it once the flowgraph
    // starts.
    static std::optional<radio_feed> behind(const gr::block& block);

    int flush() const { return d_queue.flush; }
    // How many of `wanted` samples it may be given now.
    int room(int wanted);
    void given(int count, bool is_signal);
    // Whether the driver keeps back some of the signal.
    bool holds_signal() const
    {
        return d_queue.buffer && d_given < d_signal_end + padding_from(d_signal_end) &&
               d_signal_end;
    }
    // While no input comes: the zeros that are due now, if any.
    int padding(bool burst_has_ended);

private:
    using clock = std::chrono::steady_clock;
    using seconds = std::chrono::duration<double>;

    radio_feed(const std::string& hardware, std::function<double()> read_rate,
               std::function<int()> unread);
    int padding_from(uint64_t position) const;
    double backlog() const;

    std::function<double()> d_read_rate;
    std::function<int()> d_unread; // samples that the sink has yet to take
    double d_rate;
    driver_queue d_queue;
    uint64_t d_given = 0, d_signal_end = 0;
    double d_backlog = 0; // seconds of whole buffers that the radio had to play at d_given_at
    clock::time_point d_given_at, d_buffer_taken_at;
};

} // namespace gr::advdefense

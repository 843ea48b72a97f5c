#pragma once

#include <gnuradio/advdefense/bit_comparator.h>
#include <gnuradio/block.h>

#include <memory>
#include <mutex>

namespace gr::advdefense
{

// Port 0 takes the sent bits and port 1 the received, one bit a byte.
class ber_probe : public gr::block
{
public:
    ber_probe(int64_t max_delay, uint64_t report_every);

    ber_reading reading() const;
    // Counts afresh from now on, and keeps the lock.
    void reset();

    void forecast(int noutput_items, gr_vector_int& required) override;
    int general_work(int noutput_items, gr_vector_int& available, gr_vector_const_void_star& inputs,
                     gr_vector_void_star& outputs) override;
    bool start() override;
    bool stop() override;

private:
    struct port_state {
        int fresh; // items in the buffer that the comparator has not seen
        bool closed;
    };
    port_state look(int port) const;
    void publish();

    mutable std::mutex d_mutex;
    bit_comparator d_comparator;
    const uint64_t d_report_every;
    ber_reading d_published;
    // The scheduler ends a sink as soon as one input is closed and empty. So the newest item of
    // each input stays in its buffer, and both streams are read to their ends.
    int d_left_in_buffer[2] = {0, 0};
    bool d_ended[2] = {false, false};
};

} // namespace gr::advdefense

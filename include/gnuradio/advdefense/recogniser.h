#pragma once

#include <gnuradio/advdefense/signal_shape.h>

#include <memory>
#include <optional>

namespace gr::advdefense
{

class burst_samples;

// Says which of some known signals each symbol of a modulator's output belongs to, with its timing
// and level. It throws std::invalid_argument for a stretch that is none of them. Its answers depend
// on the samples alone, not on how they are cut into calls. Knows no scheduler.
class recogniser
{
public:
    static constexpr int LONGEST_RUN = kernels::LANES; // symbols

    // Symbols in a row. Those at the edges of a signal, and idle air, get the nearest signal's
    // shape.
    struct run {
        int shape; // its index
        double rolloff;
        double time; // of the first symbol's centre, in samples from the start of the burst
        int count;
        double level;     // RMS
        bool is_doubtful; // unexplained, and the next run may throw: let nothing out yet
        int64_t age;      // symbols since this signal was found; -1 for those that nothing explains
    };

    // If the two roll-offs differ, it estimates that of each signal, which must lie between them.
    recogniser(std::vector<signal_shape> shapes, int sps, double lowest_rolloff,
               double highest_rolloff);
    ~recogniser();

    // `expected` is the index of the shape that was declared, or -1.
    void start_burst(int expected);
    void push(const sample* samples, size_t count);
    void end_burst();
    // None until more is pushed, or at the burst's end.
    std::optional<run> next();

    // The samples before `time` are not needed any more.
    void forget_before(int64_t time);

    burst_samples& signal();

private:
    class search;
    std::unique_ptr<search> d_search;
};

} // namespace gr::advdefense

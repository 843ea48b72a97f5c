#pragma once

#include <gnuradio/advdefense/signal_shape.h>

#include <memory>
#include <optional>

namespace gr::advdefense
{

class burst_samples;

// Says which of some known signals each symbol of a modulator's output belongs to, with its timing
// and level. It gives out only what lib/perturber/gate.h has passed, and throws
// std::invalid_argument for the rest. Its answers depend on the samples alone, not on how they are
// cut into calls.
class recogniser
{
public:
    static constexpr int LONGEST_RUN = kernels::LANES; // symbols

    // Symbols in a row. Those that are not recognised get the nearest signal's shape.
    struct run {
        enum verdict { RECOGNISED, EDGE, MUTED };

        int shape; // its index
        double rolloff;
        double time; // of the first symbol's centre, in samples from the start of the burst
        int count;
        double level;    // RMS
        double phase;    // radians that turn the first symbol onto the alphabet
        double rotation; // what each symbol adds to those
        int64_t age;     // symbols since this signal was found; -1 for those far from any
        verdict fate = RECOGNISED;

        // `length` symbols from the `first`, which may lie outside this run.
        run part(int first, int length, double sps) const;
    };

    // If the two roll-offs differ, it estimates that of each signal, which must lie between them.
    recogniser(std::vector<signal_shape> shapes, double sps, double lowest_rolloff,
               double highest_rolloff);
    ~recogniser();

    // Throws unless it is from 2 to 64. It need not be whole.
    static double checked_sps(double sps);

    // `expected` is the index of the shape that was declared, or -1.
    void start_burst(int expected);
    void push(const sample* samples, size_t count);
    void end_burst();
    // Silence has come since the last burst.
    void pause();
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

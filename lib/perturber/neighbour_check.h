#pragma once

#include "burst_samples.h"

#include <gnuradio/advdefense/recogniser.h>
#include <volk/volk_alloc.hh>

#include <array>

namespace gr::advdefense
{

// The fit of a constellation sees only what its matched filter passes. This listens outside that
// band, and throws a `refusal` for a second signal there, which would leave with the first.
// It remembers across bursts, so that short ones cannot slip by for ever.
class neighbour_check
{
public:
    explicit neighbour_check(const burst_samples& signal) : d_signal(signal) {}

    // Takes the next symbols. False means that those since the last true are still in doubt.
    bool is_alone(const recogniser::run& symbols);
    // A floor or the burst's end has come.
    void end_signal() const;

private:
    // The real and the imaginary taps of a filter that passes all above the band.
    // Even the unaligned dot product of VOLK 2.5 needs them aligned.
    using filter = std::array<volk::vector<float>, 2>;
    const filter& filter_for(double rolloff);
    void listen(const filter& taps, double time, double level);

    const burst_samples& d_signal;
    std::map<double, filter> d_filters; // by roll-off
    int d_skip = 0;                     // symbols until it listens again
    // Evidence, as cumulative sums that never fall below zero.
    double d_loud = 0, d_above = 0, d_below = 0;
};

} // namespace gr::advdefense

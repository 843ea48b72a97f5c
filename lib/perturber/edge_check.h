#pragma once

#include "signal_fit.h"

#include <gnuradio/advdefense/recogniser.h>

namespace gr::advdefense
{

// Tells whether a few symbols beside a signal are of a piece with it, though too few for the search
// to find. For FSK they keep a constant envelope. For a constellation they lie on its points, or
// are a short preamble or pilots, each a whole number of quarter turns from the last.
class edge_check
{
public:
    explicit edge_check(burst_samples& signal) : d_signal(signal) {}

    bool belongs_to(const signal_shape& shape, const recogniser::run& symbols);

private:
    burst_samples& d_signal;
    std::map<const signal_shape*, constellation_fit> d_fits; // the search's own are in use
};

} // namespace gr::advdefense

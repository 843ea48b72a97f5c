#pragma once

#include "data_check.h"
#include "signal_fit.h"

#include <deque>

namespace gr::advdefense
{

// Finds which of some known signals starts at a given time, if any does.
class acquisition
{
public:
    acquisition(std::vector<signal_shape> given, double sps, double lowest_rolloff,
                double highest_rolloff);

    burst_samples signal;

protected:
    struct found {
        int shape;
        signal_lock lock;
    };

    // A thorough search tries the timings that the other leaves out.
    std::optional<found> acquire(double time, bool is_thorough);
    std::optional<found> acquire_fsk(double time);
    std::optional<found> find_sparser(int dense, double time, int count);
    // The centre of the symbol nearest to `time`.
    double timing(int shape, double time);
    std::string cause_of(const refusal& reason);

    bool is_fsk(int shape) const { return d_shapes[shape].kind == signal_shape::FSK; }
    int size_of(int shape) const { return d_shapes[shape].points.size(); }
    // Those of a window that lie inside the burst.
    int symbols_from(double time) const;

    const std::vector<signal_shape> d_shapes;
    const double d_sps;
    std::deque<constellation_fit> d_fits;
    int d_expected = -1, d_shape = 0; // d_shape is the newest that was found, or else declared
    double d_rolloff;
    constellation_fit::halves d_heard;

private:
    int fewest() const;
    std::optional<found> acquire_points(double time, bool is_thorough);
    int read_strong_symbols(int shape, double time);
    found sparsest(found first, int count);
    found with_rolloff(found result, int count);

    const double d_lowest_rolloff, d_highest_rolloff;
    std::vector<int> d_sparsest_first, d_fsk;
};

} // namespace gr::advdefense

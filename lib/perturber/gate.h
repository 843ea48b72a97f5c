#pragma once

#include "burst_samples.h"
#include "data_check.h"
#include "edge_check.h"
#include "neighbour_check.h"

#include <gnuradio/advdefense/recogniser.h>

#include <deque>

namespace gr::advdefense
{

// The one place that decides what may leave. Every symbol of the input comes in, and is held until
// it is one of these:
//
//   RECOGNISED  A known signal, alone in the input, whose data is varied enough to be hidden.
//   EDGE        Beside such a signal: its pulses' tails, and the few symbols that a cut spoils.
//   MUTED       A floor far under such a signal.
//
// Anything else throws a `refusal`, while it is still held.
class gate
{
public:
    using run = recogniser::run;
    // Of a recognised signal's power. Under RESIDUE, a floor need not be noise: it may be a spur.
    static constexpr double FLOOR = 0.01, RESIDUE = 1e-4;

    // A run's `shape` is an index into `shapes`.
    gate(burst_samples& signal, const std::vector<signal_shape>& shapes)
        : d_signal(signal), d_shapes(shapes), d_edges(signal), d_neighbours(signal)
    {
    }

    void start_burst();
    // `decisions` holds the index of each symbol's point, or is null.
    void recognised(const run& symbols, const uint8_t* decisions);
    void unexplained(const run& symbols);
    void end_burst();
    // Silence has come, so the next burst is no edge of the last.
    void pause() { d_known_until = -INFINITY; }

    // The next run that may leave.
    std::optional<run> next();

    bool is_in_doubt() const { return d_cleared < d_passed.size(); }
    // That of the last recognised signal, or 0, and the time at which that signal ended.
    double known_power() const { return d_known_power; }
    double known_until() const { return d_known_until; }

private:
    struct stride {
        run symbols;
        double power;
    };
    void judge_before(double time, const run* next_signal);
    run::verdict judge(const stride& part, const run* next_signal);
    void note_muted(const stride& part, double reference);
    bool is_edge(const run& symbols, const run* next_signal);
    void pass(const run& symbols);
    void end_signal();

    const burst_samples& d_signal;
    const std::vector<signal_shape>& d_shapes;
    data_check d_data;
    edge_check d_edges;
    neighbour_check d_neighbours;
    std::deque<stride> d_unjudged;
    std::deque<run> d_passed;
    size_t d_cleared = 0;            // of d_passed. The rest wait for a doubt to be settled
    std::optional<run> d_last_known; // in this burst
    double d_known_power = 0, d_known_until = -INFINITY;
    double d_spoilt = 0, d_strange = 0; // symbols, lately
    double d_loudest_lead = 0;          // of what was muted before any signal was known
    burst_samples::correlations d_floor;
};

} // namespace gr::advdefense

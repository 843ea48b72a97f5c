#pragma once

#include "burst_samples.h"
#include "data_check.h"

#include <gnuradio/advdefense/recogniser.h>

#include <deque>

namespace gr::advdefense
{

// The one place that decides what may leave. Every symbol of the input comes in, and is held until
// it is one of these:
//
//   RECOGNISED  A known signal, whose data is varied enough to be hidden.
//   EDGE        Beside such a signal: its pulses' tails, and the few symbols that a cut spoils.
//   MUTED       A floor far under such a signal.
//
// Anything else throws a `refusal`, while it is still held.
class gate
{
public:
    using run = recogniser::run;
    static constexpr double FLOOR = 0.01; // of a recognised signal's power

    explicit gate(const burst_samples& signal) : d_signal(signal) {}

    void start_burst();
    // `decisions` holds the index of each symbol's point, or is null.
    void recognised(const run& symbols, const signal_shape& shape, const uint8_t* decisions);
    void unexplained(const run& symbols);
    void end_burst();
    // Silence has come, so the next burst is no edge of the last.
    void pause() { d_known_until = -INFINITY; }

    // The next run that may leave.
    std::optional<run> next();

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
    void pass(const run& symbols);

    const burst_samples& d_signal;
    data_check d_data;
    std::deque<stride> d_unjudged;
    std::deque<run> d_passed;
    size_t d_cleared = 0; // of d_passed. The rest wait for the data to prove varied
    double d_known_power = 0, d_known_until = -INFINITY;
    double d_spoilt = 0;       // symbols, lately
    double d_loudest_lead = 0; // of what was muted before any signal was known
    burst_samples::correlations d_floor;
};

} // namespace gr::advdefense

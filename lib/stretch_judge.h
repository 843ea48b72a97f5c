#pragma once

#include "burst_samples.h"

#include <bitset>

namespace gr::advdefense
{

// Decides when symbols that no known signal explains are too many to be a burst's edges, and then
// throws std::invalid_argument. It remembers across bursts, so short ones cannot slip by for ever.
class stretch_judge
{
public:
    static constexpr int STRIDE = 2; // symbols that are judged together

    // `refusal` starts each message.
    stretch_judge(const burst_samples& signal, std::string refusal);

    // Whether the stride at `time` is idle air, or a tail beside something far stronger.
    bool is_idle(double time, double deviations) const;
    // Counts the stride at `time`, and returns how many symbols it counted for.
    double unexplained(double time);
    // `count` symbols that end at `time` are a known signal. `decisions` may be null.
    void explained(const signal_shape& shape, const uint8_t* decisions, int count, double time,
                   double level);
    void start_burst();
    void end_burst();
    [[noreturn]] void refuse(const std::string& cause) const;

private:
    struct correlation {
        std::complex<double> product;
        double energy = 0;
        int count = 0;
    };
    correlation correlate(double time, int symbols, int lag) const;
    bool is_tail(double time) const;

    const burst_samples& d_signal;
    const std::string d_refusal;
    double d_doubt = 0, d_burst_doubt = 0; // symbols
    double d_known_power = 0, d_known_until = 0;
    bool d_burst_is_known = false;
    correlation d_idle;
    struct usage {
        std::bitset<256> points;
        int symbols = 0;
    };
    std::map<const signal_shape*, usage> d_usage;
};

} // namespace gr::advdefense

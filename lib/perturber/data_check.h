#pragma once

#include <gnuradio/advdefense/recogniser.h>

#include <bitset>
#include <map>

namespace gr::advdefense
{

// Why a stretch may not leave. With no cause, it is no known signal. `time` is where to look.
struct refusal {
    std::string cause;
    std::optional<double> time = std::nullopt;
};

// A defence is made for random data. This throws a `refusal` for data that would show through it.
// It remembers across bursts, so that short ones cannot slip by for ever.
class data_check
{
public:
    // Takes the next symbols. False means that those since the last true are still in doubt.
    bool is_varied(const signal_shape& shape, const uint8_t* decisions,
                   const recogniser::run& symbols);
    // A floor or the burst's end has come.
    void end_signal();
    void start_burst() { d_symbols = d_stuck = d_in_doubt = 0; }

private:
    bool uses_most_points(const signal_shape& shape, const uint8_t* decisions,
                          const recogniser::run& symbols);
    bool keeps_changing(const signal_shape& shape, const uint8_t* decisions, int count);

    struct usage {
        std::bitset<256> points;
        int symbols = 0;
    };
    std::map<const signal_shape*, usage> d_usage;
    uint64_t d_history = 0;             // the last eight decisions, a byte each
    uint32_t d_bits = 0x55555555;       // the last 32, of binary FSK
    int d_same = 0, d_periodic = 0;     // symbols in a row that repeat the last, or the eighth last
    int64_t d_symbols = 0, d_stuck = 0; // of this signal
    double d_excess = 0;                // of stuck symbols, lately
    int d_in_doubt = 0;
};

} // namespace gr::advdefense

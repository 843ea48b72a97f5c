#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>

namespace gr::advdefense
{

// Tells from length tags whether a stream that pauses has come to the end of a packet.
//
// A tag may count bytes or symbols, since stock modulators pass it on unchanged, and a resampler
// keeps a packet's last samples until the next one comes. It learns both from what it sees.
class packet_ends
{
public:
    enum class verdict { at_end, near_end, elsewhere };

    // `slack` is the most samples that filters may be keeping.
    explicit packet_ends(int64_t slack) : d_slack(slack) {}

    // A packet starts at the next sample.
    void start(int64_t length)
    {
        if (d_length && !is_near())
            d_scale = double(d_taken) / d_length;
        d_length = std::max<int64_t>(length, 0), d_taken = 0;
    }
    void advance(int64_t count) { d_taken += count; }
    // Whether the next sample is the packet's last, as its tag has it.
    bool is_at_last() const { return d_taken + 1 == d_length; }

    verdict judge() const
    {
        if (!d_length)
            return verdict::elsewhere;
        if (std::abs(shortfall() - d_kept) <= (d_kept != 0))
            return verdict::at_end;
        // Until a second tag shows the scale, a whole number of samples to a unit is the best sign.
        const bool could_be_units = !d_scale && d_taken > d_length && d_taken % d_length == 0;
        return is_near() || could_be_units ? verdict::near_end : verdict::elsewhere;
    }

    // The pause has lasted, so this is where packets end.
    void confirm() { d_kept = is_near() ? shortfall() : 0; }

private:
    int64_t shortfall() const { return std::llround(d_length * (d_scale ? d_scale : 1)) - d_taken; }
    bool is_near() const { return std::abs(shortfall()) <= d_slack; }

    int64_t d_slack, d_length = 0, d_taken = 0, d_kept = 0;
    double d_scale = 0; // samples to a unit of the tag, or 0 if nothing says that it is not 1
};

} // namespace gr::advdefense

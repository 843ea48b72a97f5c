#include "edge_check.h"

namespace gr::advdefense
{

namespace
{
constexpr float QUARTER_TURN_MISS = 0.2; // of a symbol's size

bool turns_by_quarters(const constellation_fit::halves& heard, int count)
{
    for (int n = 1; n < count; n++) {
        const sample step = heard[2 * n + 1] / heard[2 * n - 1];
        const float along = std::abs(step.real()), across = std::abs(step.imag());
        // burst_shaper_cc's ramps alternate in sign as they grow or fade, and carry no data.
        const bool is_ramp = across < -QUARTER_TURN_MISS * step.real();
        const float miss = std::hypot(std::max(along, across) - 1, std::min(along, across));
        if (!is_ramp && !(miss < QUARTER_TURN_MISS))
            return false;
    }
    return true;
}
} // namespace

bool edge_check::belongs_to(const signal_shape& shape, const recogniser::run& symbols)
{
    const int count = symbols.count;
    if (shape.kind == signal_shape::FSK)
        return fsk_fit::flat_symbols(d_signal, symbols.time, count) == count;
    constellation_fit& fit = d_fits.try_emplace(&shape, shape).first->second;
    constellation_fit::halves heard;
    fit.read(d_signal, symbols.rolloff, symbols.time, count, heard);
    for (const bool is_odd : {false, true})
        if (fit.is_near({symbols.time, symbols.level, symbols.phase, symbols.rotation, is_odd},
                        count, heard))
            return true;
    return count > 1 && turns_by_quarters(heard, count);
}

} // namespace gr::advdefense

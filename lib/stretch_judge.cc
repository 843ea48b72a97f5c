#include "stretch_judge.h"

#include "signal_fit.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace gr::advdefense
{

namespace
{
// A step in level spoils a filter's length of symbols, 10, and the search may lose 24 more.
constexpr double MOST_DOUBT = 36;
constexpr double RELIEF = 0.5; // of doubt, for each symbol that is explained
// A carrier or an alternating ramp shows no modulation, but one that lasts is a mistake.
constexpr double SLOW = 1 / 16.0;
// Powers, over that of a signal nearby. QAM64's weakest point is at 0.048 of its mean.
constexpr double TAIL = 0.02, NOISE_FLOOR = 0.1, RESIDUE = 1e-4;
constexpr double FAINT = 1e-6; // of full scale. A long filter's first output is fainter, and grows
constexpr char UNKNOWN[] = "it is none of the modulations that this defence covers";
} // namespace

stretch_judge::stretch_judge(const burst_samples& signal, std::string refusal)
    : d_signal(signal), d_refusal(std::move(refusal))
{
}

void stretch_judge::refuse(const std::string& cause) const
{
    throw std::invalid_argument(d_refusal + cause +
                                ". It must be at baseband, with scrambled data and, unless it is "
                                "FSK, a root-raised-cosine pulse. The cloak hides any waveform");
}

stretch_judge::correlation stretch_judge::correlate(double time, int symbols, int lag) const
{
    correlation sums;
    const int64_t first = std::max<int64_t>(0, std::llround(time));
    sums.count = std::clamp<int64_t>(d_signal.received() - first, 0, symbols * d_signal.sps);
    const sample* samples = d_signal.at(first);
    for (int n = 0; n < sums.count; n++) {
        const std::complex<double> now = samples[n], later = samples[n + lag];
        sums.product += later * std::conj(now);
        sums.energy += (std::norm(now) + std::norm(later)) / 2;
    }
    return sums;
}

bool stretch_judge::is_tail(double time) const
{
    const double power = d_signal.power(time - d_signal.sps / 2, STRIDE);
    const bool follows_signal = d_burst_is_known && time < d_known_until + 12 * d_signal.sps;
    if (follows_signal && power <= TAIL * d_known_power)
        return true;
    const float peak = kernels::peak(d_signal.at(time), WINDOW * d_signal.sps);
    return power <= TAIL * peak * peak / 2;
}

// Noise fills the whole band, which no signal that we could be given does. Its correlation
// may reach `deviations` times its standard deviation, over what a filter's gentle slope leaves.
bool stretch_judge::is_idle(double time, double deviations) const
{
    if (is_tail(time))
        return true;
    const auto is_white = [&](const correlation& sums) {
        return std::abs(sums.product) <=
               (0.05 + deviations / std::sqrt(sums.count + 1)) * sums.energy;
    };
    const double loud = d_known_power ? d_known_power : 1;
    return d_signal.power(time, WINDOW) < NOISE_FLOOR * loud &&
           is_white(correlate(time, WINDOW, 1)) && is_white(d_idle) &&
           !fsk_fit::is_constant(d_signal, time);
}

double stretch_judge::unexplained(double time)
{
    const bool was_idle = is_idle(time, 4);
    if (!is_tail(time)) {
        const correlation sums = correlate(time, STRIDE, 1);
        d_idle.product += sums.product, d_idle.energy += sums.energy, d_idle.count += sums.count;
    }
    const double power = d_signal.power(time, STRIDE);
    if (was_idle || power < RESIDUE * d_known_power)
        return 0;
    const correlation repeats = correlate(time - 4 * d_signal.sps, 8, 2 * d_signal.sps);
    const bool is_lead_in =
        power < FAINT && d_signal.power(time + WINDOW / 2 * d_signal.sps, WINDOW / 2) >
                             1.3 * d_signal.power(time, WINDOW / 2);
    const bool is_slow = std::abs(repeats.product) > 0.85 * repeats.energy || is_lead_in;
    const double doubt = is_slow ? SLOW * STRIDE : STRIDE;
    d_burst_doubt += doubt;
    if ((d_doubt += doubt) > MOST_DOUBT)
        refuse(is_slow ? "it does not change from symbol to symbol" : UNKNOWN);
    return doubt;
}

void stretch_judge::explained(const signal_shape& shape, const uint8_t* decisions, int count,
                              double time, double level)
{
    d_doubt = std::max(0.0, d_doubt - RELIEF * count);
    d_known_power = level * level, d_known_until = time, d_burst_is_known = true;
    d_idle = {};

    // 16PSK lies on a ring of APSK32, and QAM32 within QAM64, but their networks would not hide
    // them. Random data keeps to half of the points for this long less than once in 10^12 times.
    const int size = shape.points.size();
    if (!decisions || size < 16)
        return;
    usage& used = d_usage[&shape];
    for (int n = 0; n < count; n++) {
        used.points.set(decisions[n]);
        used.symbols += n >= 2 && decisions[n] != decisions[n - 2];
    }
    if (2 * int(used.points.count()) > size)
        used = {};
    else if (used.symbols > size + 40)
        refuse("it uses only half of the points of " + shape.name);
}

void stretch_judge::start_burst()
{
    d_burst_doubt = 0;
    d_burst_is_known = false;
}

void stretch_judge::end_burst()
{
    if (!d_burst_is_known && d_burst_doubt >= EVIDENCE)
        refuse(UNKNOWN);
}

} // namespace gr::advdefense

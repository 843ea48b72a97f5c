#include "neighbour_check.h"

#include "gate.h"
#include "pulses.h"

#include <volk/volk.h>

namespace gr::advdefense
{

namespace
{
constexpr int SPACING = 8; // symbols between the instants at which it listens
constexpr int SPAN = 16;   // symbols, over which the filter falls by 54 dB in 0.2 cycles a symbol
constexpr double GUARD = 0.2; // cycles a symbol, from the band's edge to the filter's
// In units of the floor. The cap keeps the splatter of an abrupt edge from counting for much.
constexpr double ALLOWED = 1.25, CAP = 5;
// Noise and the sidelobes of a short pulse are alike on the two sides. One side has this many times
// the power of the other for at most a quarter of the time.
constexpr double LOPSIDED = 10;
// Noise as loud as the floor reaches the limit once in 10^11 instants.
constexpr double SUSPECT = 3, LIMIT = 32;
const refusal NEIGHBOUR{
    "a second signal, or loud noise, lies outside its band. Give each channel a "
    "perturber of its own, straight behind its modulator"};

void add_evidence(double& sum, double more) { sum = std::max(0.0, sum + more); }
} // namespace

bool neighbour_check::is_alone(const recogniser::run& symbols)
{
    const filter& taps = filter_for(symbols.rolloff);
    for (; d_skip < symbols.count; d_skip += SPACING)
        listen(taps, symbols.time + d_skip * d_signal.sps, symbols.level);
    d_skip -= symbols.count;
    const double most = std::max({d_loud, d_above, d_below});
    if (most > LIMIT)
        throw NEIGHBOUR;
    return most < SUSPECT;
}

void neighbour_check::end_signal() const
{
    if (std::max({d_loud, d_above, d_below}) > LIMIT / 2)
        throw NEIGHBOUR;
}

void neighbour_check::listen(const filter& taps, double time, double level)
{
    const auto part = [&](int which) {
        sample sum;
        volk_32fc_32f_dot_prod_32fc_u(&sum, d_signal.at(int64_t(time) - taps[0].size() / 2),
                                      taps[which].data(), taps[which].size());
        return std::complex<double>(sum) / level;
    };
    const auto even = part(0);
    const double outside = 4 * std::norm(even);
    add_evidence(d_loud, std::min(CAP, outside / gate::FLOOR) - ALLOWED);
    const auto odd = outside > gate::RESIDUE / 2 ? part(1) * std::complex<double>(0, 1) : 0;
    const double above = std::norm(even - odd), below = std::norm(even + odd);
    add_evidence(d_above, above > LOPSIDED * below ? 1 : -1);
    add_evidence(d_below, below > LOPSIDED * above ? 1 : -1);
}

const neighbour_check::filter& neighbour_check::filter_for(double rolloff)
{
    filter& taps = d_filters[rolloff];
    if (!taps[0].empty())
        return taps;
    const double sps = d_signal.sps, edge = std::min(0.5, ((1 + rolloff) / 2 + GUARD) / sps);
    const int half = SPAN * sps / 2;
    for (int k = -half; k <= half; k++) {
        const auto tap = std::polar(1.0, M_PI * k * (0.5 + edge)) * (0.5 - edge) *
                         pulses::sinc((0.5 - edge) * k) * pulses::kaiser(k / sps, SPAN, 5);
        taps[0].push_back(tap.real()), taps[1].push_back(tap.imag());
    }
    return taps;
}

} // namespace gr::advdefense

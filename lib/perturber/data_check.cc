#include "data_check.h"

#include <algorithm>

namespace gr::advdefense
{

namespace
{
// A symbol is stuck if it ends a run that random data all but never gives. A stuck stretch is a few
// tones, whatever is added to it. The header of GNU Radio's packet_tx has up to 180 such symbols.
constexpr double MOST_EXCESS = 256, SUSPECT_EXCESS = 8;
constexpr double RELIEF = 0.5;      // for each other symbol, so a third may be stuck
constexpr int LONGEST_DOUBT = 2048; // symbols, which bounds the delay
const refusal UNSCRAMBLED{"its data is mostly zeros, or one short pattern, which shows through any "
                          "perturbation. Scramble it ahead of the modulator"};
} // namespace

bool data_check::is_varied(const signal_shape& shape, const uint8_t* decisions,
                           const recogniser::run& symbols)
{
    const bool changes = keeps_changing(shape, decisions, symbols.count);
    const bool is_sure = uses_most_points(shape, decisions, symbols) && changes;
    d_in_doubt = is_sure || d_in_doubt > LONGEST_DOUBT ? 0 : d_in_doubt + symbols.count;
    return !d_in_doubt;
}

// 16PSK lies on a ring of APSK32, and QAM32 within QAM64, but their networks would not hide them.
// Random data keeps to half of the points for this long less than once in 10^12 times.
bool data_check::uses_most_points(const signal_shape& shape, const uint8_t* decisions,
                                  const recogniser::run& symbols)
{
    const int size = shape.points.size();
    if (size < 16)
        return true;
    usage& used = d_usage[&shape];
    for (int n = 0; n < symbols.count; n++) {
        used.points.set(decisions[n]);
        used.symbols += n >= 2 && decisions[n] != decisions[n - 2];
    }
    if (2 * int(used.points.count()) > size) {
        used = {};
        return true;
    }
    if (used.symbols > size + 40)
        throw refusal{"it uses only half of the points of " + shape.name +
                          ", so it is another constellation, or its data needs scrambling",
                      symbols.time};
    return false;
}

bool data_check::keeps_changing(const signal_shape& shape, const uint8_t* decisions, int count)
{
    // Headers in BPSK often send each bit three times.
    const int usual = shape.points.size() > 2 ? 3 : shape.kind == signal_shape::FSK ? 6 : 12;
    for (int n = 0; n < count; n++) {
        d_same = decisions[n] == uint8_t(d_history) ? d_same + 1 : 0;
        d_periodic = decisions[n] == d_history >> 56 ? d_periodic + 1 : 0;
        d_history = d_history << 8 | decisions[n];
        const bool is_stuck = d_same >= usual || d_periodic >= 2 * usual;
        d_stuck += is_stuck;
        d_bits = d_bits << 1 | (decisions[n] & 1);
        // FSK that favours one tone shows it, even with no long runs. Random data is 2% lopsided.
        const bool is_lopsided = shape.kind == signal_shape::FSK &&
                                 std::abs(int(std::bitset<32>(d_bits).count()) - 16) >= 7;
        d_excess = std::max(0.0, d_excess + (is_stuck || is_lopsided ? 1 : -RELIEF));
    }
    d_symbols += count;
    if (d_excess > MOST_EXCESS)
        throw UNSCRAMBLED;
    return d_excess < SUSPECT_EXCESS;
}

void data_check::end_signal()
{
    if (d_stuck > 2 * SUSPECT_EXCESS && 2 * d_stuck > d_symbols)
        throw UNSCRAMBLED;
    start_burst();
}

} // namespace gr::advdefense

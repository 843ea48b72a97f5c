#include "acquisition.h"

#include <algorithm>
#include <sstream>
#include <utility>

namespace gr::advdefense
{

namespace
{
constexpr int SPOILT = 2;              // symbols at an abrupt edge of a burst
constexpr int BRIEF = 10;              // symbols, which a burst of 16 has between its edges
constexpr int TIMINGS = 16;            // tried in a symbol
constexpr double ROLLOFF_SLACK = 0.03; // the estimate's error
} // namespace

acquisition::acquisition(std::vector<signal_shape> given, double sps, double lowest_rolloff,
                         double highest_rolloff)
    : signal(sps), d_shapes(std::move(given)), d_sps(sps),
      d_rolloff((lowest_rolloff + highest_rolloff) / 2), d_lowest_rolloff(lowest_rolloff),
      d_highest_rolloff(highest_rolloff)
{
    for (size_t index = 0; index < d_shapes.size(); index++) {
        d_fits.emplace_back(d_shapes[index]);
        (is_fsk(index) ? d_fsk : d_sparsest_first).push_back(index);
    }
    std::stable_sort(d_sparsest_first.begin(), d_sparsest_first.end(),
                     [&](int a, int b) { return size_of(a) < size_of(b); });
}

// A whole burst that is brief has no more symbols to show.
int acquisition::fewest() const { return symbols_from(0) < EVIDENCE ? BRIEF : SHORTEST; }

int acquisition::symbols_from(double time) const
{
    return std::clamp<double>((signal.received() - time) / d_sps - SPOILT, 0, WINDOW);
}

// A sparser alphabet may lie within `dense`, as BPSK does within QAM64. d_heard is from `time`.
std::optional<acquisition::found> acquisition::find_sparser(int dense, double time, int count)
{
    for (const int shape : d_sparsest_first)
        if (size_of(shape) < size_of(dense) && d_shapes[shape].kind == d_shapes[dense].kind)
            if (auto lock = d_fits[shape].acquire(signal, d_rolloff, time, count, d_heard, true))
                return found{shape, *lock};
    return std::nullopt;
}

// A dense alphabet has a point even for the symbols that a burst's start has spoilt.
acquisition::found acquisition::sparsest(found first, int count)
{
    const double later = first.lock.time + SPOILT * d_sps;
    d_fits[first.shape].read(signal, d_rolloff, later, WINDOW - SPOILT, d_heard);
    return count - SPOILT < SHORTEST
               ? first
               : find_sparser(first.shape, later, count - SPOILT).value_or(first);
}

// Looks for the usual mistakes, so that a refusal names the true cause.
std::string acquisition::cause_of(const refusal& reason)
{
    if (!reason.time)
        return reason.cause;
    if (fewest() == BRIEF)
        return "a burst of " + std::to_string(std::lround(signal.received() / d_sps)) +
               " symbols was too short to recognise";
    const double time = std::max(0.0, *reason.time - SHORTEST * d_sps);
    const double rolloff = std::exchange(d_rolloff, burst_samples::UNMATCHED);
    std::optional<found> unmatched;
    for (int skipped = 0; skipped <= SHORTEST && !unmatched; skipped += 4)
        unmatched = acquire_points(time + skipped * d_sps, false);
    d_rolloff = rolloff;
    // Chance finds a dense alphabet in any pulse.
    if (unmatched && (size_of(unmatched->shape) <= 8 || unmatched->shape == d_expected) &&
        !acquire_points(unmatched->lock.time, false))
        return "it is " + d_shapes[unmatched->shape].name +
               " with a pulse that needs no matched filter, such as a full raised cosine. Send "
               "a root-raised-cosine pulse";
    if (!reason.cause.empty())
        return reason.cause;
    if (fsk_fit::is_constant(signal, time + SHORTEST * d_sps)) {
        std::ostringstream cause;
        cause << "its envelope is constant, but it is no binary FSK that this defence covers. ";
        for (const int shape : d_fsk)
            if (const signal_shape& own = d_shapes[shape]; own.name == "GFSK")
                cause << "GFSK needs an index from " << own.lowest_index << " to "
                      << own.highest_index
                      << ", which is gfsk_mod's sensitivity times the samples per symbol, over pi. "
                         "With a classifier as the model, give fsk_index. ";
        cause << "OQPSK with a half-sine pulse is CPFSK, at half of the samples per symbol";
        return cause.str();
    }
    return "it is none of the modulations that this defence covers. It must be at baseband, "
           "with scrambled data and, unless it is FSK, a root-raised-cosine pulse";
}

// After Oerder and Meyr: the squared filter output peaks at the symbols' centres. The smooth
// window keeps the data's own noise out of that line.
double acquisition::timing(int shape, double time)
{
    const int count = std::max(symbols_from(time), 4);
    std::complex<double> line;
    for (int quarter = 0; quarter < 2; quarter++) {
        signal.read(d_shapes[shape], d_rolloff, time + quarter * 0.25 * d_sps, 2 * count,
                    d_heard.data());
        double sum = 0;
        for (int n = 0; n < 2 * count; n++) {
            const double place = (n + 0.5 * quarter + 0.25) / (2 * count);
            sum += (n % 2 ? -1 : 1) * std::pow(place * (1 - place), 2) *
                   std::norm(std::complex<double>(d_heard[n]));
        }
        line += quarter ? std::complex<double>(0, sum) : sum;
    }
    const double late = std::arg(line) / (2 * M_PI) * d_sps;
    return std::isfinite(late) ? time + late : time;
}

std::optional<acquisition::found> acquisition::acquire(double time, bool is_thorough)
{
    if (auto fsk = is_thorough || symbols_from(time) < fewest() ? std::nullopt : acquire_fsk(time))
        return fsk;
    const auto points = acquire_points(time, is_thorough);
    return points ? std::optional(with_rolloff(*points, symbols_from(time) - SPOILT)) : points;
}

std::optional<acquisition::found> acquisition::acquire_points(double time, bool is_thorough)
{
    // FSK can pass for points on a ring.
    if (symbols_from(time) < fewest() || d_sparsest_first.empty() ||
        fsk_fit::is_constant(signal, time + SPOILT * d_sps))
        return std::nullopt;
    const double centre = timing(d_sparsest_first[0], time);
    for (int tried = 0; tried < TIMINGS; tried++) {
        const double shift = (tried + 1) / 2 * (tried % 2 ? -1.0 : 1.0) / TIMINGS;
        const double start = centre + shift * d_sps;
        int count = 0;
        for (const int shape : d_sparsest_first) {
            // An offset modulation has no line at the symbol rate.
            const bool is_likely =
                d_shapes[shape].kind == signal_shape::OFFSET ? shape == d_shape : tried < 3;
            // So few symbols can only confirm a dense alphabet, not find one.
            const bool is_guess = fewest() == BRIEF && size_of(shape) > 8 && shape != d_shape;
            if (is_likely == is_thorough || is_guess)
                continue;
            if (!count && !(count = read_strong_symbols(shape, start)))
                return std::nullopt;
            if (auto lock = d_fits[shape].acquire(signal, d_rolloff, start, count, d_heard, false))
                return sparsest({shape, *lock}, count);
        }
    }
    return std::nullopt;
}

// Fills d_heard. Returns the symbols before the signal fades, or 0 if they cannot be a signal.
int acquisition::read_strong_symbols(int shape, double time)
{
    int count = symbols_from(time);
    d_fits[shape].read(signal, d_rolloff, time, WINDOW, d_heard);
    const float peak = kernels::peak(d_heard.data(), 2 * fewest());
    while (count && std::abs(d_heard[2 * count - 1]) < 0.08 * peak) // QAM64 gives over 0.11
        count--;
    if (count < fewest())
        return 0;
    // The receive filter keeps at least 0.87 of its own signal's power.
    const double kept = kernels::energy(&d_heard[1], 2 * fewest()) / (2 * fewest());
    return kept > 0.7 * signal.power(time - d_sps / 4.0, fewest()) ? count : 0;
}

std::optional<acquisition::found> acquisition::acquire_fsk(double time)
{
    const int count = fsk_fit::flat_symbols(signal, time, symbols_from(time)) - 1;
    if (d_fsk.empty() || count < fewest() - 1 || !fsk_fit::is_constant(signal, time))
        return std::nullopt;
    const double centre = fsk_fit::timing(signal, time, count);
    std::optional<found> best;
    double least = fsk_fit::TOLERANCE;
    for (const int shape : d_fsk) {
        signal_lock lock{centre};
        uint8_t bits[WINDOW];
        // Of two that fit alike, the declared one wins, and then the one made for that index.
        const signal_shape& own = d_shapes[shape];
        const double error = fsk_fit::refine(signal, own, lock, count, true, bits) +
                             0.01 * (own.highest_index - own.lowest_index) -
                             0.02 * (shape == d_expected);
        if (error < least)
            least = error, best = found{shape, lock};
    }
    return best;
}

acquisition::found acquisition::with_rolloff(found result, int count)
{
    if (d_lowest_rolloff == d_highest_rolloff)
        return result;
    constellation_fit& fit = d_fits[result.shape];
    fit.read(signal, d_rolloff, result.lock.time, WINDOW, d_heard);
    signal_lock lock = result.lock;
    if (count = fit.follow(lock, d_sps, count, d_heard); count < EVIDENCE)
        return result;
    const double rolloff = fit.estimate_rolloff(signal, result.lock, count);
    if (rolloff < d_lowest_rolloff - ROLLOFF_SLACK || rolloff > d_highest_rolloff + ROLLOFF_SLACK)
        throw refusal{"its roll-off is near " + std::to_string(rolloff).substr(0, 4) +
                          ", which this defence does not cover",
                      result.lock.time};
    d_rolloff = std::clamp(rolloff, d_lowest_rolloff, d_highest_rolloff);
    return result;
}

} // namespace gr::advdefense

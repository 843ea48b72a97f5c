#include <gnuradio/advdefense/recogniser.h>

#include "gate.h"
#include "signal_fit.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <sstream>
#include <stdexcept>
#include <utility>

namespace gr::advdefense
{

namespace
{
constexpr int REACH = 24; // symbols over which a signal's start is looked for at a time
constexpr int LOOKAHEAD = REACH + WINDOW + 14; // symbols, with half a filter and the timing's play
// Where a sparse signal meets a dense one, this many of its symbols count as the dense one's. A
// QPSK symbol that passes for BPSK would be pushed out of its decision region.
constexpr int TRIM = 12;
constexpr int SPOILT = 2;              // symbols at an abrupt edge of a burst
constexpr int BRIEF = 10;              // symbols, which a burst of 16 has between its edges
constexpr int TIMINGS = 16;            // tried in a symbol
constexpr double ROLLOFF_SLACK = 0.03; // the estimate's error
constexpr int STRIDE = 2;              // symbols between the places where a signal is looked for
constexpr double TAIL = 0.02; // of a signal's power. QAM64's weakest point is at 0.048 of its mean
} // namespace

signal_shape::family signal_shape::family_named(const std::string& name)
{
    if (name != "linear" && name != "offset" && name != "fsk")
        throw std::invalid_argument("unknown kind of signal '" + name + "'");
    return name == "linear" ? LINEAR : name == "offset" ? OFFSET : FSK;
}

class recogniser::search
{
public:
    search(std::vector<signal_shape> given, double sps, double lowest_rolloff,
           double highest_rolloff)
        : signal(sps), passage(signal), d_shapes(std::move(given)), d_sps(sps),
          d_lowest_rolloff(lowest_rolloff), d_highest_rolloff(highest_rolloff),
          d_rolloff((lowest_rolloff + highest_rolloff) / 2)
    {
        for (size_t index = 0; index < d_shapes.size(); index++) {
            d_fits.emplace_back(d_shapes[index]);
            (is_fsk(index) ? d_fsk : d_sparsest_first).push_back(index);
        }
        std::stable_sort(d_sparsest_first.begin(), d_sparsest_first.end(),
                         [&](int a, int b) { return size_of(a) < size_of(b); });
    }

    void start_burst(int expected)
    {
        if (std::exchange(d_expected, expected) != expected)
            d_shape = std::max(expected, 0);
        passage.start_burst();
        signal.clear();
        d_lock = {};
        d_is_locked = d_is_over = false;
    }

    std::optional<run> next()
    try {
        for (;;) {
            if (const auto passed = passage.next(); passed || d_is_over)
                return passed;
            if (!signal.has_ended() && d_lock.time + LOOKAHEAD * d_sps >= signal.received())
                return std::nullopt;
            if ((d_is_over = d_lock.time - d_sps >= signal.received()))
                passage.end_burst();
            else if (!d_is_locked)
                find_next_signal(0);
            else if (const auto left = is_fsk(d_shape) ? follow_fsk() : follow())
                find_next_signal(*left);
        }
    } catch (const refusal& reason) {
        std::ostringstream message;
        message << "the signal ";
        if (reason.time)
            message << "is not " << (d_expected < 0 ? "recognised" : d_shapes[d_expected].name)
                    << " at " << d_sps << " samples per symbol, and ";
        message << "would go out unhidden: " << cause_of(reason)
                << ". The cloak hides any waveform";
        throw std::invalid_argument(message.str());
    }

    burst_samples signal;
    gate passage;

private:
    struct found {
        int shape;
        signal_lock lock;
    };

    bool is_fsk(int shape) const { return d_shapes[shape].kind == signal_shape::FSK; }
    int size_of(int shape) const { return d_shapes[shape].points.size(); }

    // A whole burst that is brief has no more symbols to show.
    int fewest() const { return symbols_from(0) < EVIDENCE ? BRIEF : SHORTEST; }

    // Those of a window that lie inside the burst.
    int symbols_from(double time) const
    {
        return std::clamp<double>((signal.received() - time) / d_sps - SPOILT, 0, WINDOW);
    }

    // The next `count` symbols, which it then leaves behind.
    run take_run(int count)
    {
        const run symbols = run_at(d_shape, d_lock, count, d_is_locked ? d_age : -1);
        d_age += count;
        if (is_fsk(d_shape))
            d_lock.time += count * d_sps;
        else
            d_fits[d_shape].advance(d_lock, d_sps, count);
        return symbols;
    }

    run run_at(int shape, const signal_lock& lock, int count, int64_t age) const
    {
        return {shape, d_rolloff, lock.time, count, lock.level, lock.phase, lock.rotation, age};
    }

    void add_known_run(int count, const uint8_t* decisions = nullptr)
    {
        if (count)
            passage.recognised(take_run(count), d_shapes[d_shape], decisions);
    }

    // These two add a run, or else return how many symbols the signal has left.
    std::optional<int> follow_fsk()
    {
        const int flat = fsk_fit::flat_symbols(signal, d_lock.time, LONGEST_RUN);
        if (flat < SHORTEST)
            return flat;
        uint8_t bits[WINDOW];
        if (!(fsk_fit::refine(signal, d_shapes[d_shape], d_lock, flat, false, bits) <
              fsk_fit::TOLERANCE))
            return 0;
        add_known_run(flat, bits);
        return std::nullopt;
    }

    std::optional<int> follow()
    {
        constellation_fit& fit = d_fits[d_shape];
        const int count = LONGEST_RUN + TRIM;
        const double time = d_lock.time;
        fit.read(signal, d_rolloff, time, WINDOW, d_heard);
        const int fitting = fit.follow(d_lock, d_sps, count, d_heard);
        if (fitting <= TRIM)
            return fitting;
        if (auto sparser =
                fitting < EVIDENCE ? std::nullopt : find_sparser(d_shape, time, fitting)) {
            add_known_run(TRIM);
            d_shape = sparser->shape, d_lock = sparser->lock, d_age = 0;
            d_fits[d_shape].advance(d_lock, d_sps, TRIM);
        } else {
            add_known_run(fitting - TRIM, fit.decisions());
        }
        return std::nullopt;
    }

    // A sparser alphabet may lie within `dense`, as BPSK does within QAM64. d_heard is from `time`.
    std::optional<found> find_sparser(int dense, double time, int count)
    {
        for (const int shape : d_sparsest_first)
            if (size_of(shape) < size_of(dense) && d_shapes[shape].kind == d_shapes[dense].kind)
                if (auto lock =
                        d_fits[shape].acquire(signal, d_rolloff, time, count, d_heard, true))
                    return found{shape, *lock};
        return std::nullopt;
    }

    // A dense alphabet has a point even for the symbols that a burst's start has spoilt.
    found sparsest(found first, int count)
    {
        const double later = first.lock.time + SPOILT * d_sps;
        d_fits[first.shape].read(signal, d_rolloff, later, WINDOW - SPOILT, d_heard);
        return count - SPOILT < SHORTEST
                   ? first
                   : find_sparser(first.shape, later, count - SPOILT).value_or(first);
    }

    void find_next_signal(int left)
    {
        const double from = d_lock.time + left * d_sps;
        const double end = std::min<double>(d_lock.time + REACH * d_sps, signal.received() + d_sps);
        const double stride = STRIDE * d_sps;

        // Trying every timing is slow, and seldom needed once a signal has properly begun.
        std::optional<found> next;
        double time = from;
        const bool is_noise = is_faint_noise(from);
        for (const bool is_thorough : {false, true})
            if (!next)
                for (time = from; time < end; time += stride)
                    if (!is_noise && !is_tail(time) && (next = acquire(time, is_thorough)))
                        break;

        const bool meets_denser = next && time <= from + stride && !is_fsk(d_shape) &&
                                  size_of(next->shape) > size_of(d_shape) &&
                                  d_shapes[next->shape].kind == d_shapes[d_shape].kind;
        const int gap = next ? std::lround((next->lock.time - from) / d_sps) : 0;
        const auto ahead_of_next = [&](int first, int count) {
            return run_at(next->shape, next->lock, 0, 0).part(first, count, d_sps);
        };
        if (meets_denser && left) {
            run last = ahead_of_next(-gap - left, left);
            last.time = d_lock.time;
            passage.recognised(last, d_shapes[next->shape], nullptr);
        } else {
            add_known_run(left);
        }
        const bool was_locked = std::exchange(d_is_locked, bool(next));
        if (next) {
            passage.unexplained(ahead_of_next(-gap, gap));
            d_shape = next->shape, d_lock = next->lock, d_age = 0;
            // Following goes on only where enough symbols are left, so take the first ones here.
            return add_known_run(SHORTEST - TRIM);
        }
        const int count = std::max<int>(1, std::lround((time - from) / d_sps));
        if (!was_locked) { // or else these are that signal's last symbols, and keep its timing
            const int inside = std::clamp<int64_t>((signal.received() - from) / d_sps, 1, count);
            d_lock.level = std::sqrt(std::max(signal.power(from, inside), 1e-70));
            if (!is_noise)
                d_lock.time = is_fsk(d_shape)
                                  ? fsk_fit::timing(signal, from, std::max(3, symbols_from(from)))
                                  : timing(d_shape, from);
        }
        passage.unexplained(take_run(count));
    }

    // These two only spare a search that would fail. What is not found cannot leave.
    bool is_faint_noise(double time) const
    {
        const int symbols = REACH + SHORTEST;
        const double loud = passage.known_power() ? passage.known_power() : 1;
        return signal.power(time, symbols) < gate::FLOOR * loud &&
               signal.correlate(time, symbols).is_white(2) &&
               !fsk_fit::is_constant(signal, time + REACH * d_sps);
    }

    bool is_tail(double time) const
    {
        const double power = signal.power(time - d_sps / 2, STRIDE);
        if (time < passage.known_until() + TRIM * d_sps && passage.known_until() > 0 &&
            power <= TAIL * passage.known_power())
            return true;
        const float peak = kernels::peak(signal.at(time), signal.samples_in(WINDOW));
        return power <= TAIL * peak * peak / 2;
    }

    // Looks for the usual mistakes, so that a refusal names the true cause.
    std::string cause_of(const refusal& reason)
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
        if (unmatched)
            return "it is " + d_shapes[unmatched->shape].name +
                   " with a pulse that needs no matched filter, such as a full raised cosine. Send "
                   "a root-raised-cosine pulse";
        if (!reason.cause.empty())
            return reason.cause;
        if (fsk_fit::is_constant(signal, time + SHORTEST * d_sps))
            return "its envelope is constant, but it is no binary FSK that this defence covers. "
                   "OQPSK with a half-sine pulse is CPFSK, at half of the samples per symbol";
        return "it is none of the modulations that this defence covers. It must be at baseband, "
               "with scrambled data and, unless it is FSK, a root-raised-cosine pulse";
    }

    // After Oerder and Meyr: the squared filter output peaks at the symbols' centres. The smooth
    // window keeps the data's own noise out of that line.
    double timing(int shape, double time)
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

    std::optional<found> acquire(double time, bool is_thorough)
    {
        if (auto fsk =
                is_thorough || symbols_from(time) < fewest() ? std::nullopt : acquire_fsk(time))
            return fsk;
        const auto points = acquire_points(time, is_thorough);
        return points ? std::optional(with_rolloff(*points, symbols_from(time) - SPOILT)) : points;
    }

    std::optional<found> acquire_points(double time, bool is_thorough)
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
                if (auto lock =
                        d_fits[shape].acquire(signal, d_rolloff, start, count, d_heard, false))
                    return sparsest({shape, *lock}, count);
            }
        }
        return std::nullopt;
    }

    // Fills d_heard. Returns the symbols before the signal fades, or 0 if they cannot be a signal.
    int read_strong_symbols(int shape, double time)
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

    std::optional<found> acquire_fsk(double time)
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

    found with_rolloff(found result, int count)
    {
        if (d_lowest_rolloff == d_highest_rolloff)
            return result;
        constellation_fit& fit = d_fits[result.shape];
        fit.read(signal, d_rolloff, result.lock.time, WINDOW, d_heard);
        signal_lock lock = result.lock;
        if (count = fit.follow(lock, d_sps, count, d_heard); count < EVIDENCE)
            return result;
        const double rolloff = fit.estimate_rolloff(signal, result.lock, count);
        if (rolloff < d_lowest_rolloff - ROLLOFF_SLACK ||
            rolloff > d_highest_rolloff + ROLLOFF_SLACK)
            throw refusal{"its roll-off is near " + std::to_string(rolloff).substr(0, 4) +
                              ", which this defence does not cover",
                          result.lock.time};
        d_rolloff = std::clamp(rolloff, d_lowest_rolloff, d_highest_rolloff);
        return result;
    }

    const std::vector<signal_shape> d_shapes;
    const double d_sps;
    const double d_lowest_rolloff, d_highest_rolloff;
    std::deque<constellation_fit> d_fits;
    std::vector<int> d_sparsest_first, d_fsk;

    int d_expected = -1, d_shape = 0; // d_shape is the newest that was found, or else declared
    double d_rolloff;
    signal_lock d_lock;
    bool d_is_locked = false, d_is_over = false;
    int64_t d_age = 0;
    constellation_fit::halves d_heard;
};

recogniser::run recogniser::run::part(int first, int length, double sps) const
{
    run symbols = *this;
    symbols.time += first * sps, symbols.phase += first * rotation, symbols.count = length;
    return symbols;
}

double recogniser::checked_sps(double sps)
{
    if (sps >= 2 && sps <= 64)
        return sps;
    std::ostringstream message;
    message << "samples per symbol must be from 2 to 64, got " << sps;
    throw std::invalid_argument(message.str());
}

recogniser::recogniser(std::vector<signal_shape> shapes, double sps, double lowest_rolloff,
                       double highest_rolloff)
{
    checked_sps(sps);
    if (shapes.empty())
        throw std::invalid_argument("there is no signal to recognise");
    for (const signal_shape& shape : shapes)
        if (shape.points.size() < 2 || shape.points.size() > 256)
            throw std::invalid_argument(shape.name + " must have from 2 to 256 points");
    d_search = std::make_unique<search>(std::move(shapes), sps, lowest_rolloff, highest_rolloff);
    start_burst(-1);
}

recogniser::~recogniser() = default;

void recogniser::start_burst(int expected) { d_search->start_burst(expected); }
void recogniser::push(const sample* samples, size_t count) { signal().push(samples, count); }
void recogniser::forget_before(int64_t time) { signal().forget_before(time); }
void recogniser::end_burst() { signal().end(); }
void recogniser::pause() { d_search->passage.pause(); }
std::optional<recogniser::run> recogniser::next() { return d_search->next(); }
burst_samples& recogniser::signal() { return d_search->signal; }

} // namespace gr::advdefense

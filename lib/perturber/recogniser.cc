#include <gnuradio/advdefense/recogniser.h>

#include "acquisition.h"
#include "gate.h"

#include <algorithm>
#include <cmath>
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
constexpr int STRIDE = 2;     // symbols between the places where a signal is looked for
constexpr double TAIL = 0.02; // of a signal's power. QAM64's weakest point is at 0.048 of its mean
} // namespace

signal_shape::family signal_shape::family_named(const std::string& name)
{
    if (name != "linear" && name != "offset" && name != "fsk")
        throw std::invalid_argument("unknown kind of signal '" + name + "'");
    return name == "linear" ? LINEAR : name == "offset" ? OFFSET : FSK;
}

// Follows each signal that is found, and hands every symbol to the gate.
class recogniser::search : public acquisition
{
public:
    using acquisition::acquisition;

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

    gate passage{signal, d_shapes};

private:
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
            passage.recognised(take_run(count), decisions);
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
        // FSK can pass for one ring of a dense alphabet, which leaves the gate in doubt.
        if (size_of(d_shape) > 8 && passage.is_in_doubt() && acquire_fsk(time))
            return 0;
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
            passage.recognised(last, nullptr);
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

    signal_lock d_lock;
    bool d_is_locked = false, d_is_over = false;
    int64_t d_age = 0;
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

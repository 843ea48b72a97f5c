#include "gate.h"

#include <algorithm>
#include <cmath>

namespace gr::advdefense
{

namespace
{
// All in symbols.
constexpr int STRIDE = 4;     // judged together
constexpr int SMOOTHING = 16; // over which a power is taken, so that noise has no loud strides
constexpr int TAIL = 12;      // beyond which a root-raised-cosine pulse is 50 dB down
// A step in level spoils a filter's length of symbols, 10, and the search may lose 24 more.
constexpr int MOST_SPOILT = 36;
// Of those, the ones that have nothing in common with the signal. Fewer tell a listener nothing.
constexpr int MOST_STRANGE = SHORTEST;
constexpr double RELIEF = 0.5; // off the spoilt ones, for each that is recognised
// What no signal has come to explain by then is judged. generic_mod's filter takes 5.5 symbols to
// fill for each sample in a symbol.
double most_held(double sps) { return 96 + 6 * sps; }
} // namespace

void gate::start_burst()
{
    d_known_until -= d_signal.received();
    d_unjudged.clear(), d_passed.clear();
    d_cleared = 0, d_last_known.reset();
    d_data.start_burst();
}

void gate::recognised(const run& symbols, const uint8_t* decisions)
{
    const double power = symbols.level * symbols.level;
    if (d_loudest_lead > FLOOR * power)
        throw refusal{"what came ahead of it was not recognised, and was too loud for a floor"};
    judge_before(INFINITY, &symbols);
    d_known_power = power, d_last_known = symbols;
    d_known_until = symbols.time + symbols.count * d_signal.sps;
    d_spoilt = std::max(0.0, d_spoilt - RELIEF * symbols.count);
    d_strange = std::max(0.0, d_strange - RELIEF * symbols.count);
    d_loudest_lead = 0, d_floor = {};

    d_passed.push_back(symbols);
    // FSK is recognised by its constant envelope, which any neighbour would spoil.
    const signal_shape& shape = d_shapes[symbols.shape];
    const bool is_alone = shape.kind == signal_shape::FSK || d_neighbours.is_alone(symbols);
    if (decisions && d_data.is_varied(shape, decisions, symbols) && is_alone)
        d_cleared = d_passed.size();
}

void gate::unexplained(const run& symbols)
{
    const double sps = d_signal.sps;
    for (int first = 0; first < symbols.count; first += STRIDE) {
        const run part = symbols.part(first, std::min(STRIDE, symbols.count - first), sps);
        const double start = part.time - sps / 2, end = start + part.count * sps;
        // The quieter side, since a signal may lie on the other.
        const double power = std::min(d_signal.power(start, SMOOTHING),
                                      d_signal.power(end - SMOOTHING * sps, SMOOTHING));
        d_unjudged.push_back({part, power});
        if (power < FLOOR * d_known_power ||
            part.time > d_unjudged.front().symbols.time + most_held(sps) * sps)
            judge_before(part.time - MOST_SPOILT * sps, nullptr);
    }
}

void gate::end_burst()
{
    judge_before(INFINITY, nullptr);
    if (!d_known_power)
        throw refusal{"", d_signal.received() - MOST_SPOILT * d_signal.sps};
    end_signal();
}

void gate::end_signal()
{
    d_data.end_signal(), d_neighbours.end_signal();
    d_cleared = d_passed.size();
}

void gate::judge_before(double time, const run* next_signal)
{
    for (; !d_unjudged.empty() && d_unjudged.front().symbols.time < time; d_unjudged.pop_front()) {
        stride& part = d_unjudged.front();
        part.symbols.fate = judge(part, next_signal);
        pass(part.symbols);
    }
}

gate::run::verdict gate::judge(const stride& part, const run* next_signal)
{
    const double time = part.symbols.time, sps = d_signal.sps;
    const double after = (time - d_known_until) / sps;
    const double before =
        next_signal ? (next_signal->time - time) / sps - part.symbols.count : INFINITY;
    const double distance = std::min(after, before);

    const double next_power = next_signal ? next_signal->level * next_signal->level : 0;
    const double reference = before < std::min<double>(after, MOST_SPOILT)
                                 ? next_power
                                 : std::max(d_known_power, next_power);
    // Until a signal is known, full scale stands in. recognised() and end_burst() then check that.
    if (part.power < FLOOR * (reference ? reference : 1)) {
        if (distance < TAIL - 0.5)
            return run::EDGE;
        note_muted(part, reference);
        return run::MUTED;
    }
    if (distance < MOST_SPOILT && is_edge(part.symbols, next_signal))
        return run::EDGE;
    throw refusal{"", d_unjudged.front().symbols.time};
}

bool gate::is_edge(const run& symbols, const run* next_signal)
{
    const double sps = d_signal.sps;
    const auto belongs = [&](const run& guess) {
        const int first = std::lround((symbols.time - guess.time) / sps);
        return d_edges.belongs_to(d_shapes[guess.shape], guess.part(first, symbols.count, sps));
    };
    d_spoilt += symbols.count;
    if (!(d_last_known && belongs(*d_last_known)) && !(next_signal && belongs(*next_signal)))
        d_strange += symbols.count;
    return d_spoilt <= MOST_SPOILT && d_strange <= MOST_STRANGE;
}

// Muting a weak signal of the user's would lose it in silence, so that stops instead.
void gate::note_muted(const stride& part, double reference)
{
    if (!reference)
        d_loudest_lead = std::max(d_loudest_lead, part.power);
    if (part.power < RESIDUE * reference)
        return;
    d_floor += d_signal.correlate(part.symbols.time, part.symbols.count);
    if (d_floor.count > 2 * MOST_SPOILT * d_signal.sps && !d_floor.is_white(5))
        throw refusal{"", part.symbols.time};
}

void gate::pass(const run& symbols)
{
    run* const last = d_passed.size() > d_cleared ? &d_passed.back() : nullptr;
    if (last && last->fate == symbols.fate && last->level == symbols.level &&
        last->shape == symbols.shape && last->count + symbols.count <= recogniser::LONGEST_RUN &&
        std::abs(last->time + last->count * d_signal.sps - symbols.time) < 1e-3)
        last->count += symbols.count;
    else
        d_passed.push_back(symbols);
    if (symbols.fate == run::MUTED)
        end_signal();
}

std::optional<gate::run> gate::next()
{
    if (!d_cleared)
        return std::nullopt;
    const run first = d_passed.front();
    d_passed.pop_front(), d_cleared--;
    return first;
}

} // namespace gr::advdefense

#include <gnuradio/advdefense/mimic.h>

#include "burst_samples.h"
#include "pulses.h"

#include <sodium.h>

#include <stdexcept>

namespace gr::advdefense
{

namespace
{
// Each is a square or a line of evenly spaced points.
struct grid {
    std::string name;
    int columns, rows;

    std::vector<sample> points() const
    {
        const float rms = std::sqrt((columns * columns + rows * rows - 2) / 3.0f);
        std::vector<sample> all;
        for (int column = 0; column < columns; column++)
            for (int row = 0; row < rows; row++)
                all.push_back(sample(2 * column + 1 - columns, 2 * row + 1 - rows) / rms);
        return all;
    }
    // Whether its points fill each decision region of `sparse` alike.
    bool can_stand_for(const grid& sparse) const
    {
        return columns > sparse.columns && (rows == 1) == (sparse.rows == 1);
    }
};
const grid SOURCES[] = {{"BPSK", 2, 1}, {"QPSK", 2, 2}, {"QAM16", 4, 4}};
const grid DECOYS[] = {{"PAM4", 4, 1}, {"QAM16", 4, 4}, {"QAM64", 8, 8}}; // nearest first
constexpr char PAIRS[] = "the mimic sends BPSK as PAM4, QPSK as QAM16 or QAM64, and QAM16 as QAM64";

constexpr double LOWEST_ROLLOFF = 0.1, HIGHEST_ROLLOFF = 0.65; // that can be found
// Of the level. The recogniser follows a symbol this far out, and QPSK lies 0.34 from QAM16.
constexpr float NEAR = 0.27;
constexpr int TIMING_STEPS = 1024; // in a symbol, which leaves an error 60 dB down
// A pulse that is cut short has sidelobes, so ours must be cut where the modulator's is.
constexpr double SPANS[] = {4, 5, 6, 7, 8, 9, 10, 11, 12, 14, 16, 20, 24, pulses::HIDDEN_SPAN};
constexpr double USUAL_SPAN = 11; // in GNU Radio's tutorials
constexpr int COMPARED = 24;      // symbols

// A header that cannot pass for the chosen decoy passes for its nearest.
const grid& decoy_for(const grid& source, const std::string& chosen)
{
    const grid* found = nullptr;
    for (const grid& decoy : DECOYS)
        if (decoy.can_stand_for(source) && (!found || decoy.name == chosen))
            found = &decoy;
    return *found;
}

std::vector<signal_shape> source_shapes()
{
    std::vector<signal_shape> shapes;
    for (const grid& source : SOURCES)
        shapes.push_back({source.name, signal_shape::LINEAR, source.points()});
    return shapes;
}

std::string why_not(const grid& source, const std::string& name)
{
    const auto decoy = std::find_if(std::begin(DECOYS), std::end(DECOYS),
                                    [&](const grid& each) { return each.name == name; });
    if (name == source.name || (name == "QPSK" && source.rows > 1) ||
        (decoy != std::end(DECOYS) && decoy->rows > 1 && source.rows > 1))
        return "a decoy must be denser";
    if (name == "BPSK" || name == "PAM4")
        return "its points lie on a line, which misses decision regions";
    return "the receiver's blind carrier loop would find no single lock on its points";
}
} // namespace

mimic::mimic(double sps, double rolloff, const std::string& decoy)
    : symbol_defense(source_shapes(), sps, rolloff, LOWEST_ROLLOFF, HIGHEST_ROLLOFF), d_decoy(decoy)
{
    if (sodium_init() < 0)
        throw std::runtime_error("libsodium did not start");
    for (const grid& source : SOURCES) {
        const auto own = source.points();
        auto& moves = d_moves.emplace_back(own.size());
        for (const sample point : decoy_for(source, decoy).points()) {
            uint8_t region;
            kernels::nearest(&point, 1, own.data(), own.size(), &region);
            moves[region].push_back(point - own[region]);
        }
    }
}

std::string mimic::check(const std::string& modulation, const budget& size) const
{
    if (!(size == budget()))
        throw std::invalid_argument("the mimic takes no " + size.unit +
                                    ": its decoy's points set the size of the change");
    const auto takes_decoy = [&](const grid& source) {
        return d_decoy.empty() || decoy_for(source, d_decoy).name == d_decoy;
    };
    if (is_auto(modulation)) {
        if (std::none_of(std::begin(SOURCES), std::end(SOURCES), takes_decoy))
            throw std::invalid_argument("nothing can pass for " + d_decoy + ": " + PAIRS);
        return AUTO;
    }
    const signal_shape* const shape = shape_named(modulation);
    if (!shape)
        throw std::invalid_argument(
            modulation +
            " has no denser modulation whose points fill its decision regions alike: " + PAIRS +
            ". The generator covers more, and the cloak hides any waveform");
    if (const grid& source = SOURCES[shape - d_shapes.data()]; !takes_decoy(source))
        throw std::invalid_argument(source.name + " cannot pass for " + d_decoy + ", because " +
                                    why_not(source, d_decoy) + ": " + PAIRS);
    return shape->name;
}

void mimic::open(const std::string& modulation, const budget& size)
{
    symbol_defense::open(modulation, size);
    d_previous.reset(), d_recent.clear();
}

void mimic::take(const run& symbols)
{
    if (symbols.fate != run::MUTED) {
        constexpr int MOST = recogniser::LONGEST_RUN;
        sample heard[2 * MOST], sent[MOST] = {}, moves[MOST] = {};
        signal().read(d_shapes[symbols.shape], symbols.rolloff, symbols.time, 2 * symbols.count,
                      heard);
        find_moves(symbols, heard, sent, moves);
        // Where two signals meet, a few symbols of the first are counted with the second.
        if (d_previous && d_previous->shape != symbols.shape)
            find_moves(d_previous->part(d_previous->count, symbols.count, d_sps), heard, sent,
                       moves);
        if (!d_span)
            learn_span(symbols, sent);
        auto pulse = d_pulses.find(symbols.rolloff);
        if (pulse == d_pulses.end())
            pulse = d_pulses
                        .emplace(symbols.rolloff,
                                 pulse_of(symbols.rolloff, d_span.value_or(USUAL_SPAN)))
                        .first;
        add_pulses(pulse->second, moves, symbols);
    }
    d_previous = symbols;
    release(symbols);
}

void mimic::find_moves(const run& frame, const sample* heard, sample* sent, sample* moves)
{
    const auto& points = d_shapes[frame.shape].points;
    const float level = frame.level;
    sample turns[recogniser::LONGEST_RUN], symbols[recogniser::LONGEST_RUN];
    uint8_t decisions[recogniser::LONGEST_RUN];
    const sample step = std::polar(1.0f, float(frame.rotation));
    sample turn = std::polar(1.0f, float(frame.phase));
    for (int n = 0; n < frame.count; n++, turn *= step)
        turns[n] = std::conj(turn) * level, symbols[n] = heard[2 * n] / level * turn;
    kernels::nearest(symbols, frame.count, points.data(), points.size(), decisions);
    for (int n = 0; n < frame.count; n++) {
        const sample miss = symbols[n] - points[decisions[n]];
        if (sent[n] != sample() ||
            !(miss.real() * miss.real() + miss.imag() * miss.imag() < NEAR * NEAR))
            continue;
        const auto& choices = d_moves[frame.shape][decisions[n]]; // a power of two of them
        sent[n] = points[decisions[n]] * turns[n];
        moves[n] = choices[random_byte() & (choices.size() - 1)] * turns[n];
    }
}

// The span whose pulses best rebuild the input. A stream has one modulator, so once is enough.
void mimic::learn_span(const run& symbols, const sample* sent)
{
    if (symbols.fate != run::RECOGNISED || std::count(sent, sent + symbols.count, sample()))
        return d_recent.clear();
    d_recent.insert(d_recent.end(), sent, sent + symbols.count);
    constexpr int REACH = pulses::HIDDEN_SPAN / 2, NEEDED = COMPARED + 2 * REACH;
    if (d_recent.size() < NEEDED)
        return;
    const double time = symbols.time + (symbols.count - NEEDED) * d_sps;
    const int64_t origin = std::floor(time - (REACH + 1) * d_sps);
    double least = INFINITY;
    for (const double span : SPANS) {
        std::vector<sample> rebuilt((NEEDED + 2 * REACH + 3) * d_sps);
        pulse_of(symbols.rolloff, span)
            .add(&*(d_recent.end() - NEEDED), NEEDED, time - origin, rebuilt.data());
        double error = 0;
        for (int64_t n = time + REACH * d_sps; n < time + (REACH + COMPARED) * d_sps; n++)
            error += std::norm(std::complex<double>(*signal().at(n) - rebuilt[n - origin]));
        if (error < least)
            least = error, d_span = span;
    }
    d_pulses.clear();
}

symbol_defense::pulse_bank mimic::pulse_of(double rolloff, double span) const
{
    const double end = span / 2 + 0.25 / d_sps; // so that a slight error of timing loses no tap
    const auto shape = [=](double time) {
        return std::abs(time) < end ? pulses::whole_root_raised_cosine(time, rolloff) : 0;
    };
    return {shape, span, d_sps, TIMING_STEPS};
}

// ChaCha20, under a new key from the operating system for each buffer. Whoever could predict the
// moves could take them off again.
uint8_t mimic::random_byte()
{
    if (d_random_used == d_random.size()) {
        uint8_t key[randombytes_SEEDBYTES];
        randombytes_buf(key, sizeof key);
        randombytes_buf_deterministic(d_random.data(), d_random.size(), key);
        d_random_used = 0;
    }
    return d_random[d_random_used++];
}

} // namespace gr::advdefense

#include "signal_fit.h"

#include "pulses.h"

namespace gr::advdefense
{

namespace
{
// Errors are in units of the spacing. Symbols that fall anywhere leave an RMS of 0.41.
constexpr float ROUGH_RMS = 0.33, LOCKED_RMS = 0.2, MISS = 0.42;
// The spacing of QAM16, so that a sparser alphabet does not take QAM16's points for its own.
constexpr float WIDEST_SPACING = 0.63;
constexpr float LARGEST_RMS = 0.09; // of the signal's. APSK16 lies 0.15 from QAM16
constexpr int FIRST_LOOK = 8;       // symbols, which is enough to reject most guesses

float dot(sample a, sample b) { return a.real() * b.real() + a.imag() * b.imag(); }
float power_of(sample z) { return dot(z, z); }
} // namespace

constellation_fit::constellation_fit(const signal_shape& shape)
    : d_shape(shape), d_spacing(WIDEST_SPACING)
{
    const auto& points = shape.points;
    float largest = 0;
    for (size_t a = 0; a < points.size(); a++) {
        largest = std::max(largest, std::abs(points[a]));
        for (size_t b = 0; b < a; b++)
            d_spacing = std::min(d_spacing, std::sqrt(power_of(points[a] - points[b])));
    }
    const auto holds = [](const std::vector<sample>& set, sample value) {
        return std::any_of(set.begin(), set.end(),
                           [&](sample point) { return power_of(point - value) < 1e-6; });
    };
    // One point stands for all those that a symmetry of the alphabet turns it into.
    std::vector<sample> symmetries;
    for (int eighth = 0; eighth < 8; eighth++) {
        const sample turn = std::polar(1.0f, float(M_PI) / 4 * eighth);
        if (std::all_of(points.begin(), points.end(),
                        [&](sample point) { return holds(points, point * turn); }))
            symmetries.push_back(turn);
    }
    // The strongest of 16 symbols of QAM64 is under 0.7 of the largest once in 60,000 times.
    for (const sample point : points)
        if (std::abs(point) > 0.7 * largest &&
            std::none_of(symmetries.begin(), symmetries.end(),
                         [&](sample turn) { return holds(d_outer, point * turn); }))
            d_outer.push_back(point);
}

void constellation_fit::read(burst_samples& signal, double rolloff, double time, int count,
                             halves& heard) const
{
    signal.read(d_shape, rolloff, time - 0.5 * signal.sps, 2 * count + 3, heard.data());
}

// An offset modulation's quadrature part comes half a symbol later.
sample constellation_fit::symbol_at(const sample* heard, sample correction) const
{
    const sample symbol = heard[0] * correction;
    return d_shape.kind == signal_shape::OFFSET
               ? sample(symbol.real(), (heard[1] * correction).imag())
               : symbol;
}

// Returns the RMS error.
float constellation_fit::decide(const signal_lock& lock, int count, const halves& heard)
{
    const sample step = std::polar(1.0f, float(lock.rotation));
    const sample odd = d_shape.turn ? std::polar(1.0f, -float(d_shape.turn)) : 1;
    sample correction = std::polar(float(1 / lock.level), float(lock.phase));
    for (int n = 0; n < count; n++, correction *= step) {
        d_corrections[n] = (n + lock.is_odd) % 2 ? correction * odd : correction;
        d_symbols[n] = symbol_at(&heard[2 * n + 1], d_corrections[n]);
    }
    kernels::nearest(d_symbols, count, d_shape.points.data(), d_shape.points.size(), d_decisions);
    float error = 0;
    for (int n = 0; n < count; n++)
        error += power_of(d_shape.points[d_decisions[n]] - d_symbols[n]);
    return std::sqrt(error / count) / d_spacing;
}

// Gain, phase, frequency and timing move the symbols in nearly orthogonal ways, so each is fitted
// by itself. `rate` is the share of the frequency's step to take.
void constellation_fit::refine(signal_lock& lock, double sps, int count, const halves& heard,
                               float rate) const
{
    const float middle = (count - 1) / 2.0f;
    float along[4] = {}, energy[4] = {};
    for (int n = 0; n < count; n++) {
        const sample *around = &heard[2 * n + 1], correction = d_corrections[n];
        const sample error = d_shape.points[d_decisions[n]] - d_symbols[n];
        const sample turned = symbol_at(around, {-correction.imag(), correction.real()});
        // A difference across a whole symbol is about 0.8 of our signals' slope.
        const sample slope =
            1.25f * (symbol_at(around + 1, correction) - symbol_at(around - 1, correction));
        const sample ways[] = {d_symbols[n], turned, turned * (n - middle), slope};
        for (int way = 0; way < 4; way++)
            along[way] += dot(error, ways[way]), energy[way] += power_of(ways[way]);
    }
    const float faster = rate * along[2] / (energy[2] + 1);
    lock.level /= 1 + std::clamp(along[0] / (energy[0] + 1e-3f), -0.5f, 0.5f);
    lock.phase += along[1] / (energy[1] + 1e-3f) - faster * middle;
    lock.rotation += faster;
    // A run of one symbol has no slope, and says nothing of the timing.
    lock.time += sps * std::clamp(along[3] / (energy[3] + 0.1f * count), -0.1f, 0.1f);
}

std::optional<signal_lock> constellation_fit::acquire(burst_samples& signal, double rolloff,
                                                      double time, int count, const halves& heard,
                                                      bool is_exact)
{
    const int few = std::min(count, SHORTEST);
    std::vector<signal_lock> guesses;
    if (d_shape.kind == signal_shape::OFFSET) {
        const double level = std::sqrt(signal.power(time, std::min(count, EVIDENCE)));
        for (int sixteenth = 0; sixteenth < 4; sixteenth++)
            guesses.push_back({time, level, sixteenth * M_PI / 8});
    } else {
        int strongest = 0;
        const auto size = [&](int n) { return std::norm(std::complex<double>(heard[2 * n + 1])); };
        for (int n = 1; n < few; n++)
            strongest = size(n) > size(strongest) ? n : strongest;
        for (const sample point : d_outer) {
            const auto gain =
                std::complex<double>(heard[2 * strongest + 1]) / std::complex<double>(point);
            guesses.push_back(
                {time, std::sqrt(std::norm(gain)), -std::arg(gain), 0, strongest % 2 == 1});
        }
    }

    // A dense alphabet lies near any symbol, so it needs the whole window.
    const int first = std::min(count, EVIDENCE), last = d_shape.points.size() < 16 ? first : count;
    for (signal_lock& lock : guesses) {
        if (!(decide(lock, FIRST_LOOK, heard) < (is_exact ? LOCKED_RMS : ROUGH_RMS + 0.05)))
            continue;
        halves again = heard;
        bool fits = true;
        for (const int used : {few, few, first, first, last, last}) {
            if (!(fits = decide(lock, used, again) < ROUGH_RMS + (used == few) * 0.05))
                break;
            refine(lock, signal.sps, used, again, 1);
            read(signal, rolloff, lock.time, last, again);
        }
        // One point is a carrier, which any alphabet fits.
        if (fits && decide(lock, last, again) < LOCKED_RMS &&
            std::count(d_decisions, d_decisions + last, d_decisions[0]) < last &&
            follow(lock, signal.sps, last, again) == last)
            return lock;
    }
    return std::nullopt;
}

int constellation_fit::follow(signal_lock& lock, double sps, int count, const halves& heard)
{
    decide(lock, count, heard);
    const int few = std::min(count, SHORTEST);
    const float limit = std::pow(MISS * d_spacing, 2);
    int fitting = 0;
    float errors = 0;
    for (; fitting < count; fitting++) {
        const float error = power_of(d_shape.points[d_decisions[fitting]] - d_symbols[fitting]);
        if (!(error < limit))
            break;
        errors += error;
    }
    if (fitting >= few && errors > LARGEST_RMS * LARGEST_RMS * fitting)
        return 0;
    if (fitting >= few)
        refine(lock, sps, fitting, heard, 0.5);
    return fitting;
}

bool constellation_fit::is_near(const signal_lock& lock, int count, const halves& heard)
{
    return decide(lock, count, heard) < ROUGH_RMS;
}

void constellation_fit::advance(signal_lock& lock, double sps, int symbols) const
{
    lock.time += symbols * sps;
    lock.phase = std::remainder(lock.phase + symbols * lock.rotation, 2 * M_PI);
    lock.is_odd ^= symbols & 1;
}

double constellation_fit::estimate_rolloff(const burst_samples& signal, const signal_lock& lock,
                                           int count) const
{
    const double sps = signal.sps;
    const int half = std::ceil((pulses::SPAN / 2 + 1) * sps), length = 2 * half + 1;
    const int64_t centre = std::floor(lock.time);
    const bool is_offset = d_shape.kind == signal_shape::OFFSET;
    std::vector<sample> parts[2] = {std::vector<sample>(count), std::vector<sample>(count)};
    for (int n = 0; n < count; n++) {
        const sample point = d_shape.points[d_decisions[n]];
        const sample undo = std::conj(d_corrections[n] * float(lock.level));
        parts[0][n] = point.real() * undo, parts[1][n] = sample(0, point.imag()) * undo;
    }
    // At a whole number of samples a symbol, all the pulses have the same taps.
    const int together = sps == int(sps) ? count : 1;
    const auto misfit = [&](int hundredths) {
        std::vector<sample> rebuilt(count * sps + length);
        std::vector<float> pulse(length);
        for (int first = 0; first < count; first += together) {
            const double time = lock.time + first * sps, whole = std::floor(time);
            for (int part = 0; part < 2; part++) {
                for (int k = 0; k < length && (part == 0 || is_offset); k++)
                    pulse[k] = pulses::root_raised_cosine(
                        (whole + k - half - time) / sps - part * 0.5, hundredths / 100.0);
                kernels::interpolate(&parts[part][first], together, pulse.data(), length, sps,
                                     &rebuilt[whole - centre]);
            }
        }
        // Only where every pulse that reaches a sample is among those decided.
        double error = 0;
        for (int n = 2 * half - 2 * sps; n < (count + 1) * sps; n++)
            error += power_of(*signal.at(centre - half + n) / float(lock.level) - rebuilt[n]);
        return error;
    };
    int best = 37; // the misfit has one valley, so halving steps reach any from 6 to 68
    double least = misfit(best);
    for (int step = 16; step; step /= 2)
        for (const int tried : {best - step, best + step})
            if (const double error = misfit(tried); error < least)
                least = error, best = tried;
    return best / 100.0;
}

} // namespace gr::advdefense

#include "signal_fit.h"

#include <algorithm>
#include <cmath>

namespace gr::advdefense::fsk_fit
{

namespace
{
// Of the ripple. Noise 25 dB down gives 0.06, OQPSK 0.2 or more, and QPSK about 0.4.
constexpr float FLAT = 0.15;
constexpr double INDEX_SLACK = 0.04; // twice the estimate's error at two samples a symbol

float unit_scale(const burst_samples& signal, double time, int symbols)
{
    return 1 / std::sqrt(std::max(signal.power(time - int(signal.sps / 2), symbols), 1e-70));
}

// The mean distance of the scaled power from 1, over the symbols from the one at `time`.
float ripple(const burst_samples& signal, double time, int symbols, float scale)
{
    const sample* samples = signal.at(std::llround(time) - int(signal.sps / 2));
    const int count = signal.samples_in(symbols);
    float sum = 0;
    for (int n = 0; n < count; n++) {
        const sample value = samples[n] * scale;
        sum += std::abs(value.real() * value.real() + value.imag() * value.imag() - 1);
    }
    return sum / count;
}

// The share of a symbol's phase step that a sampled Gaussian filter moves onto each neighbour.
float blur_of(double gaussian_bt, double sps)
{
    if (!gaussian_bt)
        return 0;
    const double ratio = std::exp(-2 * std::pow(M_PI * gaussian_bt / sps, 2) / std::log(2));
    double sum = 1, moved = 0, tap = 1, step = ratio;
    for (int k = 1; k <= 2 * sps; k++, step *= ratio * ratio) {
        tap *= step;
        sum += 2 * tap, moved += tap * std::min<double>(k, sps) / sps;
    }
    return moved / sum;
}

// The phase step across each of `count` symbols, in two halves so that it may exceed pi.
void phase_steps(const burst_samples& signal, double time, int count, float* steps)
{
    const float scale = 1 / std::max(kernels::peak(signal.at(time), signal.sps), 1e-30f);
    const auto at = [&](int half) {
        const double place = time + 0.5 * signal.sps * (half - 1), whole = std::floor(place);
        const sample* around = signal.at(whole);
        return (around[0] + float(place - whole) * (around[1] - around[0])) * scale;
    };
    sample start = at(0);
    for (int n = 0; n < count; n++) {
        const sample middle = at(2 * n + 1), end = at(2 * n + 2);
        const sample early = middle * std::conj(start), late = end * std::conj(middle);
        // One arctangent does, once the halves say which way a step of over pi has gone.
        const float step = std::arg(early * late), way = early.imag() + late.imag();
        const bool has_wrapped = step * way < 0 && std::abs(step) > M_PI / 4;
        steps[n] = has_wrapped ? step + std::copysign(float(2 * M_PI), way) : step;
        start = end;
    }
}
} // namespace

int flat_symbols(const burst_samples& signal, double time, int count)
{
    const float scale = unit_scale(signal, time, 4);
    int flat = 0;
    while (flat < count && ripple(signal, time + flat * signal.sps, 1, scale) < FLAT)
        flat++;
    return flat;
}

bool is_constant(const burst_samples& signal, double time)
{
    return ripple(signal, time, SHORTEST - 2, unit_scale(signal, time, SHORTEST - 2)) < FLAT / 2;
}

// After Oerder and Meyr: the squared step peaks at the symbols' centres.
double timing(const burst_samples& signal, double time, int count)
{
    std::complex<double> line;
    float steps[WINDOW];
    for (int quarter = 0; quarter < 4; quarter++) {
        phase_steps(signal, time + quarter * 0.25 * signal.sps, count, steps);
        double sum = 0;
        for (int n = 1; n + 1 < count; n++)
            sum += steps[n] * steps[n];
        line += std::polar(1.0, quarter * M_PI / 2) * sum;
    }
    const double late = std::arg(line) / (2 * M_PI) * signal.sps;
    return std::isfinite(late) ? time + late : time;
}

double refine(const burst_samples& signal, const signal_shape& shape, signal_lock& lock, int count,
              bool is_new, uint8_t* decisions)
{
    const float blur = blur_of(shape.gaussian_bt, signal.sps);
    float steps[WINDOW], bits[WINDOW];
    double rms = 0;
    for (int round = 0; round < (is_new ? 4 : 1); round++) {
        phase_steps(signal, lock.time, count, steps);
        float balance = 0;
        for (int n = 0; n < count; n++)
            balance += bits[n] = steps[n] > lock.rotation ? 1 : -1;
        if (is_new && std::abs(balance) == count) // a carrier
            return INFINITY;
        const auto model = [&](int n) {
            return (1 - 2 * blur) * bits[n] + blur * (bits[n - 1] + bits[n + 1]);
        };
        float along = 0, energy = 0;
        for (int n = 1; n + 1 < count; n++)
            along += (steps[n] - float(lock.rotation)) * model(n), energy += model(n) * model(n);
        const float depth = along / energy;
        float sum = 0, squares = 0, early = 0, slopes = 0.1f * count;
        for (int n = 1; n + 1 < count; n++) {
            const float error = (steps[n] - float(lock.rotation)) / depth - model(n);
            const float slope = (bits[n + 1] - bits[n - 1]) / 2;
            sum += error, squares += error * error, early -= error * slope, slopes += slope * slope;
        }
        rms = std::sqrt(squares / (count - 2));
        if (!(rms < 1) || (!is_new && rms > TOLERANCE))
            return INFINITY;
        lock.phase = depth;
        lock.rotation += depth * sum / (count - 2);
        lock.time += signal.sps * std::clamp(early / slopes, -0.1f, 0.1f);
    }
    for (int n = 0; n < count; n++)
        decisions[n] = bits[n] > 0;
    lock.level = std::sqrt(signal.power(lock.time, count - 1));
    const double index = lock.phase / M_PI;
    const bool is_covered = index > shape.lowest_index * (1 - INDEX_SLACK) &&
                            index < shape.highest_index * (1 + INDEX_SLACK);
    return is_covered ? rms : INFINITY;
}

} // namespace gr::advdefense::fsk_fit

#include <gnuradio/advdefense/generator_burst.h>
#include <gnuradio/advdefense/kernels.h>

#include <algorithm>
#include <cmath>

namespace gr::advdefense
{

using kernels::LANES;

namespace
{
// What each step keeps of an estimate. The gain moves slowest, since a receiver sees it move.
constexpr double TIMING_MEMORY = 0.85, POWER_MEMORY = 0.9, GAIN_MEMORY = 0.98;
constexpr double LEVEL_JUMP = 2.5; // a power ratio that random data almost never gives
constexpr int EDGE_SYMBOLS = 4;

float power_of(std::complex<float> z) { return z.real() * z.real() + z.imag() * z.imag(); }
} // namespace

generator_burst::generator_burst(std::shared_ptr<const generator_design> design, float strength)
    : d_design(std::move(design)), d_strength(strength), d_sps(d_design->sps), d_hop(LANES * d_sps),
      d_pulse_length(d_design->pulses.size() / (2 * d_design->pulse_phases)),
      d_margin(d_pulse_length / 2 + 2 * d_sps), d_origin(-2 * d_margin), d_filtered_end(-d_margin)
{
    d_input.resize(at(0));
    size_t widest = 2 * (4 * d_design->context + 1);
    for (const auto& bias : d_design->biases)
        widest = std::max(widest, bias.size());
    for (auto& activations : d_activations)
        activations.resize(widest * LANES);
    for (int n = 0; n < 2 * d_hop; n++)
        d_window.push_back(std::pow(std::sin(M_PI * (n + 0.5) / (2 * d_hop)), 2));
}

std::vector<generator_burst::sample> generator_burst::push(const sample* samples, size_t count)
{
    std::vector<sample> output;
    if (!count)
        return output;
    output.reserve(count + d_hop);
    if (!d_received)
        d_first_magnitude = std::abs(samples[0]);
    d_last_magnitude = std::abs(samples[count - 1]);
    d_input.insert(d_input.end(), samples, samples + count);
    d_received += count;
    const int lookahead = 2 * d_hop + d_sps + LANES + d_design->receive_taps.size() / 2;
    while (d_next_symbol + lookahead < d_received)
        step(output);

    const int64_t stale = std::max<int64_t>(0, d_emitted - 2 * d_margin - d_origin);
    if (stale)
        for (auto* buffer : {&d_input, &d_filtered, &d_added})
            buffer->erase(buffer->begin(), buffer->begin() + stale);
    d_origin += stale;
    return output;
}

std::vector<generator_burst::sample> generator_burst::finish()
{
    std::vector<sample> output;
    d_ended = true;
    d_input.resize(d_input.size() + 4 * d_hop + 2 * d_margin);
    while (d_emitted < d_received)
        step(output);
    return output;
}

void generator_burst::step(std::vector<sample>& output)
{
    // Level and timing come from these 32 symbols and the next 32.
    const int64_t start = std::max<int64_t>(0, d_next_symbol);
    filter_until(start + 2 * d_hop + d_sps);
    if (start == 0 || start + d_hop < d_received) {
        const int length = std::min<int64_t>(2 * d_hop, d_received - start);
        track_level(start, length);
        track_timing(start, length);
    }
    perturb_symbols();
    d_next_symbol += d_hop;
    emit_until(std::min<int64_t>(d_received, d_next_symbol - d_margin), output);
}

void generator_burst::filter_until(int64_t end)
{
    const auto& taps = d_design->receive_taps;
    const int count = std::max<int64_t>(0, (end - d_filtered_end + LANES - 1) / LANES * LANES);
    d_filtered.resize(at(d_filtered_end + count));
    d_added.resize(d_filtered.size());
    kernels::correlate(&d_input[at(d_filtered_end) - taps.size() / 2], taps.data(), taps.size(),
                       count, d_filtered.data() + at(d_filtered_end));
    d_filtered_end += count;
}

void generator_burst::track_level(int64_t start, int length)
{
    const double power = kernels::energy(&d_input[at(start)], length) / length;
    const bool jumped = power > LEVEL_JUMP * d_power || LEVEL_JUMP * power < d_power;
    d_power_weight = jumped ? 1 : POWER_MEMORY * d_power_weight + 1;
    d_power = std::max(d_power + (power - d_power) / d_power_weight, 1e-70);
}

// After Oerder and Meyr: the squared filter output, or for FSK the squared frequency, peaks at
// the symbol centres. The smooth window keeps the data's own noise out of that line.
void generator_burst::track_timing(int64_t start, int length)
{
    const sample* filtered = &d_filtered[at(start)];
    const float scale = 1 / std::sqrt(d_power);
    std::complex<double> line;
    for (int phase = 0; phase < d_sps; phase++) {
        float sum = 0;
        for (int n = phase; n < length; n += d_sps) {
            if (d_design->is_fsk) {
                const sample late = filtered[n + 1] * scale, early = filtered[n - 1] * scale;
                const float turn = late.imag() * early.real() - late.real() * early.imag();
                sum += d_window[n] * turn * turn;
            } else {
                sum += d_window[n] * power_of(filtered[n] * scale);
            }
        }
        line += std::complex<double>(
            sum * std::polar(1.0f, float(2 * M_PI) * ((start + phase) % d_sps) / d_sps));
    }
    d_timing_line = TIMING_MEMORY * d_timing_line + line;
    const double centre = std::arg(d_timing_line) / (2 * M_PI) * d_sps;
    if (std::isfinite(centre))
        d_next_symbol += std::remainder(centre - d_next_symbol, d_sps);
}

// Cubic Lagrange interpolation.
generator_burst::sample generator_burst::filtered_at(double time) const
{
    const int64_t whole = std::floor(time);
    const float t = time - whole;
    const sample* y = &d_filtered[at(whole)];
    return y[-1] * (-t * (t - 1) * (t - 2) / 6) + y[0] * ((t + 1) * (t - 1) * (t - 2) / 2) +
           y[1] * (-(t + 1) * t * (t - 2) / 2) + y[2] * ((t + 1) * t * (t - 1) / 6);
}

void generator_burst::perturb_symbols()
{
    const generator_design& design = *d_design;
    const int seen = 4 * design.context + 1, rows = LANES + 2 * design.context;
    const float level = std::sqrt(d_power);

    // On the symbols and between them, apart, so that each feature reads consecutive values.
    std::vector<float> real(2 * rows), imag(2 * rows);
    std::vector<double> energy_before(rows + 1);
    for (int row = 0; row < rows; row++) {
        for (int half = 0; half < 2; half++) {
            const double time = d_next_symbol + (row - design.context + half / 2.0) * d_sps;
            const sample value = filtered_at(time) / level;
            real[half * rows + row] = value.real();
            imag[half * rows + row] = value.imag();
        }
        energy_before[row + 1] = energy_before[row] + power_of({real[row], imag[row]});
    }

    float turn_real[LANES], turn_imag[LANES];
    sample frame[LANES]; // each symbol's level and direction
    for (int lane = 0; lane < LANES; lane++) {
        // Beside a step in level, the symbols nearby count for more than the long-run estimate.
        const int span = 2 * design.context + 1;
        const double near = (energy_before[lane + span] - energy_before[lane]) / span;
        const float local = std::sqrt(std::clamp(1.0, near / LEVEL_JUMP, near * LEVEL_JUMP));
        const sample symbol(real[lane + design.context], imag[lane + design.context]);
        const float magnitude = std::sqrt(power_of(symbol));
        const sample direction = magnitude > 0 ? symbol / magnitude : 1;
        frame[lane] = direction * (local * level * d_strength);
        turn_real[lane] = direction.real() / std::max(local, 1e-15f);
        turn_imag[lane] = -direction.imag() / std::max(local, 1e-15f);
    }

    float *input = d_activations[0].data(), *output = d_activations[1].data();
    for (int tap = 0; tap < seen; tap++) {
        const int first = tap % 2 * rows + tap / 2;
        for (int lane = 0; lane < LANES; lane++) {
            const float re = real[first + lane], im = imag[first + lane];
            input[tap * LANES + lane] = re * turn_real[lane] - im * turn_imag[lane];
            input[(seen + tap) * LANES + lane] = re * turn_imag[lane] + im * turn_real[lane];
        }
    }
    for (size_t layer = 0; layer < design.matrices.size(); layer++) {
        const int outputs = design.biases[layer].size();
        kernels::dense(input, design.matrices[layer].data(), design.biases[layer].data(),
                       design.matrices[layer].size() / outputs, outputs,
                       layer + 1 < design.matrices.size(), output);
        std::swap(input, output);
    }
    for (int row = 0; row < 4; row++)
        for (float* value = input + row * LANES; value < input + (row + 1) * LANES; value++)
            *value *= design.limits[row] / std::sqrt(1 + *value * *value);

    const int64_t ticks = std::llround(d_next_symbol * design.pulse_phases);
    const int phase = (ticks % design.pulse_phases + design.pulse_phases) % design.pulse_phases;
    const int64_t first = (ticks - phase) / design.pulse_phases - d_pulse_length / 2;
    const float* pulses = &design.pulses[phase * 2 * d_pulse_length];
    sample weights[2][LANES] = {};
    for (int lane = 0; lane < LANES && d_next_symbol + (lane - 1) * d_sps < d_received; lane++) {
        const auto weight = [&](int row) {
            return frame[lane] * sample(input[row * LANES + lane], input[(row + 1) * LANES + lane]);
        };
        for (int pulse = 0; pulse < 2; pulse++)
            weights[pulse][lane] = weight(2 * pulse);
    }
    for (int pulse = 0; pulse < 2; pulse++)
        kernels::interpolate(weights[pulse], LANES, pulses + pulse * d_pulse_length, d_pulse_length,
                             d_sps, &d_added[at(first)]);
}

// Where the signal fades in or out, so does the perturbation; an abrupt edge would splatter.
float generator_burst::edge_gain(int64_t index) const
{
    const auto fade = [&](int64_t distance, float magnitude) {
        const float floor = std::min<float>(1, 2 * magnitude / std::sqrt(d_power));
        const float progress = std::min(1.0f, (distance + 1.0f) / (EDGE_SYMBOLS * d_sps));
        return floor + (1 - floor) * progress * progress * (3 - 2 * progress);
    };
    return fade(index, d_first_magnitude) *
           (d_ended ? fade(d_received - 1 - index, d_last_magnitude) : 1);
}

void generator_burst::emit_until(int64_t end, std::vector<sample>& output)
{
    const int count = end - d_emitted, edge = EDGE_SYMBOLS * d_sps;
    if (count <= 0)
        return;
    const sample* clean = &d_input[at(d_emitted)];
    sample* perturbed = &d_added[at(d_emitted)];
    if (d_emitted < edge || (d_ended && end > d_received - edge))
        for (int n = 0; n < count; n++)
            perturbed[n] *= edge_gain(d_emitted + n);
    for (int n = 0; n < count; n++)
        perturbed[n] += clean[n];

    const double clean_energy = kernels::energy(clean, count);
    const double perturbed_energy = kernels::energy(perturbed, count);
    const double unit = std::max({d_power, clean_energy / count, perturbed_energy / count / 4});
    d_clean_energy = GAIN_MEMORY * d_clean_energy + clean_energy / unit;
    d_perturbed_energy = GAIN_MEMORY * d_perturbed_energy + perturbed_energy / unit;
    const float gain = std::sqrt(d_clean_energy / d_perturbed_energy);
    const float from = d_emitted ? d_gain : gain, slope = (gain - from) / count;
    for (int n = 0; n < count; n++)
        perturbed[n] *= from + slope * (n + 1);
    output.insert(output.end(), perturbed, perturbed + count);
    d_gain = gain;
    d_emitted = end;
}

} // namespace gr::advdefense

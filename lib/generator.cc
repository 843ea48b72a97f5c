#include <gnuradio/advdefense/generator.h>

#include "burst_samples.h"
#include "pulses.h"

#include <sstream>

namespace gr::advdefense
{

using kernels::LANES;

namespace
{
constexpr double GAIN_MEMORY = 0.98; // over 32 symbols. It is long, since a receiver sees it move
constexpr double LEVEL_JUMP = 2.5;   // a power ratio that random data almost never gives
// Packet receivers find a BPSK preamble by its correlation, against a fixed threshold: 99.9% of a
// clean one's in GNU Radio's packet_rx, whose preamble has 192 symbols. So the start of any BPSK is
// not scaled down to make room for the perturbation, and gets a margin for that one's own share.
constexpr int PREAMBLE_SYMBOLS = 224;
constexpr float PREAMBLE_GAIN = 1.04;
constexpr int EDGE_SYMBOLS = 4;
constexpr int TIMING_STEPS = 128;   // in a symbol: keeps the hidden pulse's leak under -37 dB
constexpr double FSK_CUTOFF = 0.65; // cycles a symbol
constexpr int SLICE = 1 << 14;      // samples taken at a time, which stay in the cache

float power_of(sample z) { return z.real() * z.real() + z.imag() * z.imag(); }

std::string upper_case(std::string text)
{
    for (char& letter : text)
        letter = std::toupper(static_cast<unsigned char>(letter));
    return text;
}
} // namespace

generator::generator(generator_weights::sptr weights, int sps, double rolloff)
    : d_weights(std::move(weights)), d_sps(sps), d_pulse_phases(TIMING_STEPS / std::max(sps, 1)),
      d_margin((pulses::HIDDEN_SPAN / 2 + 2) * sps), d_rolloff(rolloff),
      d_declared(d_weights->shapes, sps, rolloff, rolloff),
      d_automatic(d_weights->shapes, sps, d_weights->rolloffs.front(), d_weights->rolloffs.back())
{
    if (!(rolloff > 0 && rolloff <= 1))
        throw std::invalid_argument("roll-off must be above 0 and at most 1");
    size_t widest = 2 * (4 * d_weights->context + 1);
    for (const auto& bias : d_weights->networks[0].biases)
        widest = std::max(widest, bias.size());
    for (auto& activations : d_activations)
        activations.resize(widest * LANES);
    d_halves.resize(2 * (LANES + 2 * d_weights->context));
}

std::string generator::check(const std::string& modulation, const budget&) const
{
    if (upper_case(modulation) == upper_case(AUTO))
        return AUTO;
    const double low = d_weights->rolloffs.front(), high = d_weights->rolloffs.back();
    std::ostringstream message;
    std::string covered;
    for (const signal_shape& shape : d_weights->shapes) {
        covered += shape.name + ", ";
        if (upper_case(shape.name) != upper_case(modulation))
            continue;
        if (shape.kind == signal_shape::FSK || (d_rolloff > low - 1e-6 && d_rolloff < high + 1e-6))
            return shape.name;
        message << "this generator covers roll-offs from " << low << " to " << high << ", not "
                << d_rolloff << "; `advdefense train generator` makes one for your link";
        throw std::invalid_argument(message.str());
    }
    throw std::invalid_argument("this generator covers " + covered + "not " + modulation +
                                ". The cloak hides any waveform");
}

void generator::open(const std::string& modulation, const budget& size)
{
    const auto& shapes = d_weights->shapes;
    const auto declared = std::find_if(shapes.begin(), shapes.end(),
                                       [&](const auto& shape) { return shape.name == modulation; });
    d_recogniser = declared == shapes.end() ? &d_automatic : &d_declared;
    d_recogniser->start_burst(declared == shapes.end() ? -1 : declared - shapes.begin());
    d_budget = size;
    d_added.clear();
    d_origin = -2 * d_margin, d_emitted = d_preamble_end = 0;
    d_clean_energy = d_perturbed_energy = 0;
}

void generator::push(const sample* samples, size_t count, std::vector<sample>& output)
{
    if (!count)
        return;
    if (!d_recogniser->signal().received())
        d_first_magnitude = std::abs(samples[0]);
    d_last_magnitude = std::abs(samples[count - 1]);
    for (size_t first = 0; first < count; first += SLICE) {
        d_recogniser->push(samples + first, std::min<size_t>(SLICE, count - first));
        defend_runs(output);
        d_recogniser->forget_before(d_emitted);
        if (const int64_t stale = d_emitted - d_origin - 2 * d_margin; stale > 0) {
            d_added.erase(d_added.begin(), d_added.begin() + stale);
            d_origin += stale;
        }
    }
}

void generator::finish(std::vector<sample>& output)
{
    d_recogniser->end_burst();
    defend_runs(output);
    emit_until(d_recogniser->signal().received(), output);
}

void generator::defend_runs(std::vector<sample>& output)
{
    while (const auto run = d_recogniser->next()) {
        perturb(*run);
        const signal_shape& shape = d_weights->shapes[run->shape];
        if (shape.kind == signal_shape::LINEAR && shape.points.size() == 2 && run->age >= 0 &&
            run->age < PREAMBLE_SYMBOLS)
            d_preamble_end =
                run->time + std::min<int>(run->count, PREAMBLE_SYMBOLS - run->age) * d_sps;
        // The next run's pulses reach back by d_margin.
        const int64_t settled = run->time + run->count * d_sps - d_margin;
        if (!run->is_doubtful)
            emit_until(std::min(settled, d_recogniser->signal().received()), output);
    }
}

const generator::tuning& generator::tuning_for(const recogniser::run& run)
{
    tuning& tuned = d_tunings[{run.shape, run.rolloff}];
    if (!tuned.pulses.empty())
        return tuned;
    const auto& network = d_weights->networks[run.shape];
    const auto& rolloffs = d_weights->rolloffs;
    const double rolloff = std::clamp(run.rolloff, rolloffs.front(), rolloffs.back());
    tuned.first_bias = network.biases[0];
    for (size_t unit = 0; unit < tuned.first_bias.size(); unit++)
        tuned.first_bias[unit] += rolloff * network.rolloff_slope[unit];
    tuned.amplitude = network.amplitudes[0];
    for (size_t next = 1; next < rolloffs.size() && rolloff > rolloffs[next - 1]; next++)
        tuned.amplitude +=
            (network.amplitudes[next] - network.amplitudes[next - 1]) *
            std::min(1.0, (rolloff - rolloffs[next - 1]) / (rolloffs[next] - rolloffs[next - 1]));

    const auto kind = d_weights->shapes[run.shape].kind;
    const pulses::hidden hidden(run.rolloff);
    const auto pulse = [&](int which, double time) {
        if (kind == signal_shape::FSK)
            return pulses::low_pass(time - 0.5 * which, FSK_CUTOFF) / 2;
        if (kind == signal_shape::LINEAR && which)
            return hidden(time);
        return pulses::visible(time - 0.5 * which, run.rolloff, d_weights->pulse_span,
                               d_weights->pulse_taper);
    };
    const int span = kind == signal_shape::FSK ? pulses::SPAN + 2 : pulses::HIDDEN_SPAN;
    tuned.pulse_length = span * d_sps + 1;
    for (int phase = 0; phase < d_pulse_phases; phase++)
        for (int which = 0; which < 2; which++)
            for (int half = tuned.pulse_length / 2, k = -half; k <= half; k++)
                tuned.pulses.push_back(pulse(which, (k - double(phase) / d_pulse_phases) / d_sps));
    return tuned;
}

void generator::perturb(const recogniser::run& run)
{
    const auto& network = d_weights->networks[run.shape];
    const tuning& tuned = tuning_for(run);
    const int context = d_weights->context, seen = 4 * context + 1, rows = LANES + 2 * context;
    const float level = run.level, strength = d_budget.amplitude(tuned.amplitude) / tuned.amplitude;
    d_power = run.level * run.level;
    d_recogniser->signal().read(d_weights->shapes[run.shape], run.rolloff,
                                run.time - context * d_sps, 2 * rows, d_halves.data());

    // On the symbols and between them, apart, so that each feature reads consecutive values.
    constexpr int MOST_ROWS = LANES + 2 * generator_weights::MOST_CONTEXT;
    float real[2 * MOST_ROWS], imag[2 * MOST_ROWS];
    double energy_before[MOST_ROWS + 1];
    energy_before[0] = 0;
    for (int row = 0; row < rows; row++) {
        for (int half = 0; half < 2; half++) {
            // Limited, so that a far stronger neighbour cannot overflow the network.
            const sample value = d_halves[2 * row + half] / level;
            real[half * rows + row] = std::clamp(value.real(), -1e12f, 1e12f);
            imag[half * rows + row] = std::clamp(value.imag(), -1e12f, 1e12f);
        }
        energy_before[row + 1] = energy_before[row] + power_of({real[row], imag[row]});
    }

    float turn_real[LANES], turn_imag[LANES];
    sample frame[LANES]; // each symbol's level and direction
    for (int lane = 0; lane < LANES; lane++) {
        // Beside a step in level, the symbols nearby count for more than the long-run estimate.
        const int span = 2 * context + 1;
        const double near = (energy_before[lane + span] - energy_before[lane]) / span;
        const float local = std::sqrt(std::clamp(1.0, near / LEVEL_JUMP, near * LEVEL_JUMP));
        const sample symbol(real[lane + context], imag[lane + context]);
        const float magnitude = std::sqrt(power_of(symbol));
        const sample direction = magnitude > 0 ? symbol / magnitude : 1;
        frame[lane] = direction * (local * level * strength);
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
    for (size_t layer = 0; layer < network.matrices.size(); layer++) {
        const auto& bias = layer ? network.biases[layer] : tuned.first_bias;
        kernels::dense(input, network.matrices[layer].data(), bias.data(),
                       network.matrices[layer].size() / bias.size(), bias.size(),
                       layer + 1 < network.matrices.size(), output);
        std::swap(input, output);
    }
    for (int row = 0; row < 4; row++)
        for (float* value = input + row * LANES; value < input + (row + 1) * LANES; value++)
            *value *= network.limits[row] / std::sqrt(1 + *value * *value);

    const int64_t ticks = std::llround(run.time * d_pulse_phases);
    const int phase = (ticks % d_pulse_phases + d_pulse_phases) % d_pulse_phases;
    const int64_t centre = (ticks - phase) / d_pulse_phases - d_origin;
    const float* pulse = &tuned.pulses[phase * 2 * tuned.pulse_length];
    d_added.resize(std::max<size_t>(d_added.size(), centre + LANES * d_sps + d_margin));
    for (int which = 0; which < 2; which++) {
        const float *along = input + 2 * which * LANES, *across = along + LANES;
        sample weights[LANES];
        for (int lane = 0; lane < run.count; lane++)
            weights[lane] = frame[lane] * sample(along[lane], across[lane]);
        const int length = tuned.pulse_length;
        kernels::interpolate(weights, run.count, pulse, length, d_sps,
                             &d_added[centre - length / 2]);
        pulse += length;
    }
}

// Where the signal fades in or out, so does the perturbation; an abrupt edge would splatter.
float generator::edge_gain(int64_t index) const
{
    const burst_samples& signal = d_recogniser->signal();
    const auto fade = [&](int64_t distance, float magnitude) {
        const float floor = std::min<float>(1, 2 * magnitude / std::sqrt(d_power));
        const float progress = std::min(1.0f, (distance + 1.0f) / (EDGE_SYMBOLS * d_sps));
        return floor + (1 - floor) * progress * progress * (3 - 2 * progress);
    };
    return fade(index, d_first_magnitude) *
           (signal.has_ended() ? fade(signal.received() - 1 - index, d_last_magnitude) : 1);
}

void generator::emit_until(int64_t end, std::vector<sample>& output)
{
    const burst_samples& signal = d_recogniser->signal();
    const int count = end - d_emitted, edge = EDGE_SYMBOLS * d_sps;
    if (count <= 0)
        return;
    const sample* clean = signal.at(d_emitted);
    sample* perturbed = &d_added[d_emitted - d_origin];
    if (d_emitted < edge || (signal.has_ended() && end > signal.received() - edge))
        for (int n = 0; n < count; n++)
            perturbed[n] *= edge_gain(d_emitted + n);
    for (int n = 0; n < count; n++)
        perturbed[n] += clean[n];

    const double clean_energy = kernels::energy(clean, count);
    const double perturbed_energy = kernels::energy(perturbed, count);
    const double unit = std::max({d_power, clean_energy / count, perturbed_energy / count / 4});
    const double memory = std::pow(GAIN_MEMORY, double(count) / (LANES * d_sps));
    d_clean_energy = memory * d_clean_energy + clean_energy / unit;
    d_perturbed_energy = memory * d_perturbed_energy + perturbed_energy / unit;
    const float gain =
        d_emitted < d_preamble_end ? PREAMBLE_GAIN : std::sqrt(d_clean_energy / d_perturbed_energy);
    const float from = d_emitted ? d_gain : gain, slope = (gain - from) / count;
    for (int n = 0; n < count; n++)
        perturbed[n] *= from + slope * (n + 1);
    output.insert(output.end(), perturbed, perturbed + count);
    d_gain = gain;
    d_emitted = end;
}

} // namespace gr::advdefense

#include "path.h"

#include <gnuradio/blocks/rotator.h>
#include <gnuradio/fft/window.h>
#include <gnuradio/xoroshiro128p.h>

#include <cmath>
#include <random>

namespace gr::advdefense::virtual_radio
{

namespace
{

// Over its whole band the filter has 32 taps. Its edge is then 0.11 of that band wide, and beyond
// it lie 60 dB. The nearest of 1,024 phases is within -60 dB of the true one at the band's edge.
constexpr int TAPS = 32, PHASES = 1024;
constexpr double KAISER_BETA = 5.7;
// Bands that overlap by less than this share of the narrower one do not hear each other.
constexpr double LEAST_OVERLAP = 0.05;

sample turn(long double cycles)
{
    return sample(std::polar(1.0, 2 * M_PI * double(cycles - std::floor(cycles))));
}

// Multiplies by a carrier of `frequency` Hz, whose phase was 0 when the clock was.
void shift(sample* samples, int count, double frequency, instant start, double rate)
{
    gr::blocks::rotator rotator;
    rotator.set_phase(turn(frequency * start));
    rotator.set_phase_incr(turn(frequency / rate));
    rotator.rotateN(samples, samples, count);
}

} // namespace

void window::add_carrier(double frequency, sample amplitude) const
{
    const double offset = frequency - receiver.centre;
    if (std::abs(offset) >= rate / 2 || frequency < receiver.low || frequency > receiver.high)
        return;
    volk::vector<sample> carrier(count, amplitude);
    shift(carrier.data(), count, offset, start, rate);
    std::transform(samples, samples + count, carrier.begin(), samples, std::plus());
}

fading::fading(double doppler, uint64_t seed) : d_doppler(doppler)
{
    std::mt19937_64 generator(seed);
    std::uniform_real_distribution<double> uniform;
    for (int ray = 0; ray < RAYS; ray++) {
        d_shifts[ray] = doppler * std::cos(M_PI * (ray + uniform(generator)) / RAYS);
        d_phases[ray] = uniform(generator);
    }
}

sample fading::at(double time) const
{
    sample sum;
    for (int ray = 0; ray < RAYS; ray++)
        sum += turn(d_shifts[ray] * time + d_phases[ray]);
    return sum / std::sqrt(float(RAYS));
}

void fading::apply(sample* samples, int count, double start, double rate) const
{
    if (!d_doppler)
        return;
    // Straight lines of a hundredth of a cycle stay within -66 dB of the curve.
    const int step = std::clamp(0.01 * rate / d_doppler, 1.0, double(count));
    for (int first = 0; first < count; first += step) {
        const sample gain = at(start + first / rate);
        const sample slope = (at(start + (first + step) / rate) - gain) / float(step);
        for (int n = first; n < std::min(first + step, count); n++)
            samples[n] *= gain + slope * float(n - first);
    }
}

path::path(std::shared_ptr<const transmission> stream, double doppler, uint64_t seed)
    : d_stream(std::move(stream)), d_fading(doppler, seed)
{
}

void path::add_to(const window& heard, float gain)
{
    const transmission& stream = *d_stream;
    const instant opened = stream.time(stream->begin), closed = stream.time(stream->end);
    for (int done = 0; done < heard.count;) {
        window part = heard;
        part.start = heard.start + done / instant(heard.rate);
        instant until = part.start < opened ? opened : part.start < closed ? closed : NEVER;
        const tuning sender = stream->tunings.at(part.start, until);
        part.count = std::clamp<instant>(std::ceil((until - part.start) * heard.rate), 1,
                                         heard.count - done);
        if (opened <= part.start && part.start < closed) {
            d_arriving.assign(part.count, sample());
            part.samples = d_arriving.data();
            add_signal(part, sender);
            part.add_carrier(sender.oscillator, stream->leak);
            d_fading.apply(part.samples, part.count, part.start - opened, part.rate);
            const float scale = gain * sender.gain;
            for (int n = 0; n < part.count; n++)
                heard.samples[done + n] += scale * part.samples[n];
        }
        done += part.count;
    }
}

void path::add_signal(const window& heard, const tuning& sender)
{
    const transmission& stream = *d_stream;
    const double rate = stream->rate;
    const tuning& receiver = heard.receiver;
    const double low = std::max(
        {sender.centre - rate / 2, sender.low, receiver.centre - heard.rate / 2, receiver.low});
    const double high = std::min(
        {sender.centre + rate / 2, sender.high, receiver.centre + heard.rate / 2, receiver.high});
    if (high - low < LEAST_OVERLAP * std::min(rate, heard.rate))
        return;
    design_filter((high - low) / rate);

    const double middle = (low + high) / 2, step = rate / heard.rate;
    const long double position = stream.position(heard.start);
    const int64_t first = int64_t(position) - d_taps / 2 + 1;
    d_sent.resize(size_t(heard.count * step) + d_taps + 2);
    if (!stream.read(first, d_sent.data(), d_sent.size()))
        return;
    shift(d_sent.data(), d_sent.size(), sender.centre - middle, stream.time(first), rate);
    const double fraction = position - int64_t(position);
    for (int n = 0; n < heard.count; n++) {
        const double place = fraction + n * step;
        const int64_t whole = place;
        const int phase = (place - whole) * d_phases + 0.5;
        volk_32fc_32f_dot_prod_32fc(heard.samples + n, &d_sent[whole], &d_filters[phase * d_taps],
                                    d_taps);
    }
    shift(heard.samples, heard.count, middle - receiver.centre, heard.start, heard.rate);
}

void path::design_filter(double width)
{
    if (width == d_width)
        return;
    d_width = width;
    d_taps = 16 * std::lround(TAPS / width / 16); // whole vectors
    d_phases = std::ceil(PHASES * width);
    const int length = d_taps * d_phases + 1;
    const auto taper = gr::fft::window::kaiser(length, KAISER_BETA);
    d_filters.resize((d_phases + 1) * d_taps);
    for (int phase = 0; phase <= d_phases; phase++)
        for (int tap = 0; tap < d_taps; tap++) {
            const int index = (tap + 1) * d_phases - phase;
            const double angle = M_PI * width * (index - length / 2) / d_phases;
            d_filters[phase * d_taps + tap] =
                width * taper[index] * (angle ? std::sin(angle) / angle : 1);
        }
}

noise::noise(uint64_t seed) { xoroshiro128p_seed(d_state, seed); }

// Box and Muller's method.
void noise::fill(sample* samples, int count, float power)
{
    for (auto* values : {&d_radii, &d_angles, &d_real, &d_imag})
        values->resize(count);
    for (int n = 0; n < count; n++) {
        const uint64_t bits = xoroshiro128p_next(d_state);
        d_radii[n] = (float(bits >> 32) + 0.5f) * 0x1p-32f;
        d_angles[n] = int32_t(bits) * float(M_PI * 0x1p-31);
    }
    volk_32f_log2_32f(d_radii.data(), d_radii.data(), count);
    const float scale = power * M_LN2;
    for (float& radius : d_radii)
        radius = std::sqrt(scale * std::abs(radius));
    volk_32f_cos_32f(d_real.data(), d_angles.data(), count);
    volk_32f_sin_32f(d_imag.data(), d_angles.data(), count);
    for (int n = 0; n < count; n++)
        samples[n] = {d_radii[n] * d_real[n], d_radii[n] * d_imag[n]};
}

} // namespace gr::advdefense::virtual_radio

#include "burst_samples.h"

#include "pulses.h"

namespace gr::advdefense
{

namespace
{
constexpr int PAST = 32, FUTURE = 128; // symbols that may be read outside the burst
// Cubic interpolation of our signals is good to -38 dB at four samples a symbol.
constexpr int LEAST_RATE = 4;
} // namespace

void burst_samples::clear()
{
    d_samples.assign(PAST * sps, 0);
    d_origin = -PAST * sps, d_received = 0, d_ended = false;
    for (auto& [_, filter] : d_filters)
        filter.first = filter.end = 0, filter.values.clear();
}

void burst_samples::push(const sample* samples, size_t count)
{
    d_samples.insert(d_samples.end(), samples, samples + count);
    d_received += count;
}

void burst_samples::end()
{
    d_ended = true;
    d_samples.resize(d_samples.size() + FUTURE * sps);
}

void burst_samples::forget_before(int64_t time)
{
    const int64_t stale = time - PAST * sps - d_origin;
    if (stale > int64_t(d_samples.size() / 2)) { // so that each sample is moved at most once
        d_samples.erase(d_samples.begin(), d_samples.begin() + stale);
        d_origin += stale;
    }
}

double burst_samples::power(double time, int symbols) const
{
    return kernels::energy(at(std::llround(time)), symbols * sps) / (symbols * sps);
}

burst_samples::filtered& burst_samples::filter_for(const signal_shape& shape, double rolloff)
{
    const bool is_fsk = shape.kind == signal_shape::FSK;
    const double cutoff = 0.4 + 0.35 * shape.fsk_index; // as in phy/waveform.py
    filtered& filter = d_filters[is_fsk ? -cutoff : rolloff];
    if (!filter.taps.empty())
        return filter;
    const int phases = (LEAST_RATE + sps - 1) / sps, half = pulses::SPAN * sps / 2;
    double energy = 0;
    for (int k = -half; k <= half; k++)
        energy += std::pow(pulses::root_raised_cosine(double(k) / sps, rolloff), 2);
    filter.taps.resize(phases);
    for (int phase = 0; phase < phases; phase++)
        for (int k = -half; k <= half; k++) {
            const double time = (k - double(phase) / phases) / sps;
            filter.taps[phase].push_back(is_fsk ? pulses::low_pass(time, cutoff) / sps
                                                : pulses::root_raised_cosine(time, rolloff) /
                                                      std::sqrt(energy * sps));
        }
    return filter;
}

void burst_samples::cover(filtered& filter, int64_t first, int64_t end)
{
    const int phases = filter.taps.size(), length = filter.taps[0].size();
    auto& values = filter.values;
    if (first < filter.first || first > filter.end) {
        filter.first = filter.end = first;
        values.clear();
    } else if (const int64_t stale = first - PAST * sps - filter.first; stale > 256 * sps) {
        values.erase(values.begin(), values.begin() + stale * phases);
        filter.first += stale;
    }
    if (end <= filter.end)
        return;
    const int count = end - filter.end;
    values.resize(values.size() + count * phases);
    sample* const fresh = &values[values.size() - count * phases];
    const sample* const input = at(filter.end - length / 2);
    filter.end = end;
    if (phases == 1)
        return kernels::correlate(input, filter.taps[0].data(), length, count, fresh);
    for (int phase = 0; phase < phases; phase++) {
        std::vector<sample> one(count);
        kernels::correlate(input, filter.taps[phase].data(), length, count, one.data());
        for (int n = 0; n < count; n++)
            fresh[n * phases + phase] = one[n];
    }
}

void burst_samples::read(const signal_shape& shape, double rolloff, double time, int count,
                         sample* output)
{
    filtered& filter = filter_for(shape, rolloff);
    const int phases = filter.taps.size(), stride = sps * phases;
    // Whole vectors of the kernel, where the samples are there for them.
    const int64_t needed = std::floor(time + 0.5 * sps * count) + 3;
    const int64_t available = d_origin + d_samples.size() - filter.taps[0].size() / 2;
    const int64_t rounded = filter.end + (needed - filter.end + 63) / 64 * 64;
    cover(filter, std::floor(time) - 1,
          needed <= filter.end ? needed : std::max(needed, std::min(rounded, available)));

    for (int half = 0; half < 2; half++) { // by cubic Lagrange interpolation
        const double place = (time + 0.5 * sps * half) * phases;
        const float t = place - std::floor(place);
        const float weights[] = {-t * (t - 1) * (t - 2) / 6, (t + 1) * (t - 1) * (t - 2) / 2,
                                 -(t + 1) * t * (t - 2) / 2, (t + 1) * t * (t - 1) / 6};
        const sample* y = &filter.values[int64_t(std::floor(place)) - 1 - filter.first * phases];
        for (int n = half; n < count; n += 2)
            output[n] = y[n / 2 * stride] * weights[0] + y[n / 2 * stride + 1] * weights[1] +
                        y[n / 2 * stride + 2] * weights[2] + y[n / 2 * stride + 3] * weights[3];
    }
}

} // namespace gr::advdefense

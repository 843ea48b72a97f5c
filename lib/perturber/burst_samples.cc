#include "burst_samples.h"

#include "pulses.h"

namespace gr::advdefense
{

namespace
{
constexpr int PAST = 56, FUTURE = 128; // symbols that may be read outside the burst
// Cubic interpolation of our signals is good to -38 dB at four samples a symbol.
constexpr int LEAST_RATE = 4;
} // namespace

void burst_samples::clear()
{
    d_samples.assign(samples_in(PAST), 0);
    d_needed = d_origin = -samples_in(PAST), d_received = 0, d_ended = false;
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
    d_samples.resize(d_samples.size() + samples_in(FUTURE));
}

void burst_samples::forget_before(int64_t time)
{
    d_needed = time - samples_in(PAST);
    const int64_t stale = d_needed - d_origin;
    if (stale > int64_t(d_samples.size() / 2)) { // so that each sample is moved at most once
        d_samples.erase(d_samples.begin(), d_samples.begin() + stale);
        d_origin += stale;
    }
}

double burst_samples::power(double time, int symbols) const
{
    return kernels::energy(at(std::llround(time)), samples_in(symbols)) / samples_in(symbols);
}

burst_samples::correlations burst_samples::correlate(double time, int symbols) const
{
    correlations sums;
    const int count = samples_in(symbols);
    const sample* const samples = at(std::llround(time));
    for (int n = 0; n < count; n++)
        for (int lag = 1; lag <= 2; lag++)
            sums.products[lag - 1] += std::complex<double>(samples[n + lag]) *
                                      std::complex<double>(std::conj(samples[n]));
    sums.energy = kernels::energy(samples + 1, count), sums.count = count;
    return sums;
}

void burst_samples::correlations::operator+=(const correlations& more)
{
    products[0] += more.products[0], products[1] += more.products[1];
    energy += more.energy, count += more.count;
}

bool burst_samples::correlations::is_white(double deviations) const
{
    return std::max(std::abs(products[0]), std::abs(products[1])) <=
           (0.05 + deviations / std::sqrt(count)) * energy;
}

burst_samples::filtered& burst_samples::filter_for(const signal_shape& shape, double rolloff)
{
    const bool is_fsk = shape.kind == signal_shape::FSK;
    const bool is_low_pass = is_fsk || rolloff == UNMATCHED;
    const double cutoff = is_fsk ? 0.4 + 0.35 * shape.fsk_index : 0.95; // as in phy/waveform.py
    filtered& filter = d_filters[is_low_pass ? -cutoff : rolloff];
    if (!filter.taps.empty())
        return filter;
    const int phases = std::ceil(LEAST_RATE / sps), half = pulses::SPAN * sps / 2;
    double energy = 0;
    for (int k = -half; k <= half; k++)
        energy += std::pow(pulses::root_raised_cosine(double(k) / sps, rolloff), 2);
    filter.taps.resize(phases);
    for (int phase = 0; phase < phases; phase++)
        for (int k = -half; k <= half; k++) {
            const double time = (k - double(phase) / phases) / sps;
            filter.taps[phase].push_back(is_low_pass ? pulses::low_pass(time, cutoff) / sps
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
    } else if (const int64_t stale = std::min(first, d_needed) - filter.first; stale > 256 * sps) {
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

    // By cubic Lagrange interpolation. If a symbol is a whole number of values, all those on the
    // symbols have the same weights, and so have all those between them.
    const int sets = stride == sps * phases ? std::min(2, count) : count;
    for (int set = 0; set < sets; set++) {
        const double place = (time + 0.5 * sps * set) * phases;
        const float t = place - std::floor(place);
        const float weights[] = {-t * (t - 1) * (t - 2) / 6, (t + 1) * (t - 1) * (t - 2) / 2,
                                 -(t + 1) * t * (t - 2) / 2, (t + 1) * t * (t - 1) / 6};
        const sample* y = &filter.values[int64_t(std::floor(place)) - 1 - filter.first * phases];
        for (int n = set; n < count; n += sets, y += stride)
            output[n] =
                y[0] * weights[0] + y[1] * weights[1] + y[2] * weights[2] + y[3] * weights[3];
    }
}

} // namespace gr::advdefense

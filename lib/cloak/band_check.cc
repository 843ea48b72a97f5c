#include "band_check.h"

#include "arrays.h"

#include <numeric>

namespace gr::advdefense::cloaking
{

namespace
{
constexpr double MOST_OUTSIDE = 0.02, ADVISED_OUTSIDE = 0.01; // of the input's power
// The share is a running mean, so that a noise floor between strong bursts counts for little.
constexpr double KEPT = 1 - 1 / 1000.0;
// Frames in a row that may be over the limit. A floor may come before the first burst. A signal far
// under earlier ones is judged by itself, over enough frames that a burst's edges do not count.
constexpr int FLOOR_PATIENCE = 45, SIGNAL_PATIENCE = 3, FAINT_SIGNAL_PATIENCE = 8;
// Power over that of recent input, under which a frame is a floor, or is a filter's leakage.
constexpr double FAR_UNDER = 1e-3, NEGLIGIBLE = 1e-5;
constexpr size_t FRAMES_FOR_ADVICE = 8;
} // namespace

// White noise has `bandwidth` of its power inside. A receiver's DC offset and filters add to that.
bool band_check::is_noise_floor(double energy, double share) const
{
    const double density = (1 - share) / d_geometry.bandwidth;
    const bool is_flat = density < 1.5 && share > 0.5 * (1 - d_geometry.bandwidth);
    return density > 0.5 && (is_flat || energy < FAR_UNDER * d_total / d_frames);
}

void band_check::note(const sample* input, double energy, double share)
{
    d_total = KEPT * d_total + energy, d_outside = KEPT * d_outside + energy * share;
    d_frames = KEPT * d_frames + 1;
    const bool is_over = d_outside > MOST_OUTSIDE * d_total;
    const bool is_wide_signal = share > MOST_OUTSIDE && !is_noise_floor(energy, share) &&
                                energy > NEGLIGIBLE * d_total / d_frames;
    if (is_wide_signal || (is_over && share > MOST_OUTSIDE)) {
        d_widest.emplace_back(input, input + d_geometry.carried);
        if (d_widest.size() > FRAMES_FOR_ADVICE)
            d_widest.pop_front();
    }
    d_frames_over = is_over ? d_frames_over + 1 : 0;
    d_signals_over = is_over ? d_signals_over + is_wide_signal : 0;
    d_faint_signals_over =
        is_wide_signal && share > 2 * MOST_OUTSIDE ? d_faint_signals_over + 1 : 0;

    const bool is_erased = is_wide_signal && 1 - share < d_geometry.bandwidth / 4;
    if (is_erased || d_faint_signals_over >= FAINT_SIGNAL_PATIENCE)
        refuse(share);
    if (d_frames_over >= FLOOR_PATIENCE || d_signals_over >= SIGNAL_PATIENCE)
        refuse(d_outside / d_total);
}

void band_check::finish() const
{
    if (d_frames_over)
        refuse(d_outside / d_total);
}

void band_check::refuse(double share) const
{
    // The spectrum by distance from the centre, from pieces that overlap by three quarters.
    const int size = std::min(1 << int(std::log2(d_geometry.carried)), 1 << 15);
    fft::fft_complex_fwd transform(size);
    std::vector<double> within(size / 2 + 1);
    for (const auto& input : d_widest) {
        const float gain = 1 / std::sqrt(kernels::energy(input.data(), input.size()));
        for (int start = 0; start + size <= d_geometry.carried; start += size / 4) {
            for (int n = 0; n < size; n++)
                transform.get_inbuf()[n] =
                    input[start + n] * gain * float(std::pow(sin(M_PI * n / size), 2));
            transform.execute();
            for (int bin = 0; bin < size; bin++)
                within[std::min(bin, size - bin)] += std::norm(transform.get_outbuf()[bin]);
        }
    }
    std::partial_sum(within.begin(), within.end(), within.begin());
    const auto width = [&](double outside) {
        const auto edge =
            std::lower_bound(within.begin(), within.end(), (1 - outside) * within.back());
        return std::max(2.0 * (edge - within.begin()) / size, 1.02 * d_geometry.bandwidth);
    };
    const double wanted = width(ADVISED_OUTSIDE), step = pow(10, floor(log10(wanted)) - 1);
    const std::string advice =
        width(MOST_OUTSIDE) > cloak_geometry::WIDEST
            ? fmt::format("the most is {}, so filter it, or use the bandwidth \"all\"",
                          cloak_geometry::WIDEST)
            : fmt::format("a bandwidth of {:.2g} would do",
                          std::min(ceil(wanted / step) * step, cloak_geometry::WIDEST));
    throw std::invalid_argument(
        fmt::format("{:.1f}% of the input's power lies outside a bandwidth of {:.3g} of the sample "
                    "rate, and the limit is {:.0f}%; {}",
                    100 * share, d_geometry.bandwidth, 100 * MOST_OUTSIDE, advice));
}

} // namespace gr::advdefense::cloaking

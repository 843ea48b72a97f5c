#include "search.h"

namespace gr::advdefense::cloaking
{

namespace
{
constexpr int WIDTH = 1296; // bins: the frame's, and a quarter of the bandwidth on either side
constexpr int MARGIN = 6;   // chips at either end of a block, which its transform spoils
// Of the turns' correlation, squared, where noise has a mean of 1. Noise passes 1 place in 150.
constexpr float LEAST_FIT = 5;
// Noise passes this once in some thousands of frames. A frame at 0 dB a chip has 0.5.
constexpr float LEAST_MATCH = 0.36;
} // namespace

preamble_search::preamble_search(const layout& chips, const cloak_geometry& geometry)
    : d_layout(chips), d_geometry(geometry),
      d_width(std::min(WIDTH, geometry.block / geometry.parts / 2 * 2)),
      d_to_band(geometry.block, d_width, geometry.parts), d_to_halves(HALVES, d_width),
      d_bins(d_width)
{
    for (const bool is_swapped : {false, true}) {
        std::fill_n(d_forward.get_inbuf(), HALVES, 0);
        for (int n = 0; n + 1 < PREAMBLE; n++) {
            const sample step = chips.phases[n + 1] * std::conj(chips.phases[n]);
            d_forward.get_inbuf()[2 * n] =
                (is_swapped ? std::conj(step) : step) / float(HALVES * std::sqrt(PREAMBLE - 1));
        }
        d_forward.execute();
        d_patterns[is_swapped].assign(d_forward.get_outbuf(), d_forward.get_outbuf() + HALVES);
    }
    std::fill_n(d_lines.get_inbuf(), d_lines.inbuf_length(), 0);
}

int preamble_search::margin() const { return d_geometry.samples(MARGIN); }

int preamble_search::hop() const
{
    return d_geometry.block - 2 * margin() - d_geometry.samples(PREAMBLE + 1);
}

std::vector<sighting> preamble_search::find(const sample* input)
{
    centre(d_to_band.samples(), input, d_geometry.block);
    d_to_band.to_bins(d_bins.data());
    const float total = energy(d_bins.data(), d_width);
    if (!(total > 1e-20f))
        return {};
    scale(d_bins.data(), d_bins.data(), 1 / std::sqrt(total), d_width);
    const sample* const halves = d_to_halves.from_bins(d_bins.data());

    // With their phases alone, the turns have one scale, and a strong pulse counts for little.
    sample* const turns = d_forward.get_inbuf();
    volk_32fc_x2_multiply_conjugate_32fc(turns, halves + 2, halves, HALVES - 2);
    turns[HALVES - 2] = turns[HALVES - 1] = 0;
    kernels::keep_phase(turns, HALVES);
    d_forward.execute();

    std::vector<sighting> found;
    for (const bool is_swapped : {false, true}) {
        volk_32fc_x2_multiply_conjugate_32fc(d_reverse.get_inbuf(), d_forward.get_outbuf(),
                                             d_patterns[is_swapped].data(), HALVES);
        d_reverse.execute();
        volk_32fc_magnitude_squared_32f(d_fits.data(), d_reverse.get_outbuf(), HALVES);
        for (int half = 2 * MARGIN; half < HALVES - 2 * (MARGIN + PREAMBLE); half++)
            if (d_fits[half] > LEAST_FIT)
                if (const sighting seen = judge(halves, half, is_swapped); seen.match > LEAST_MATCH)
                    found.push_back(seen);
    }

    // Of a frame and its echoes, the strongest stands for all.
    std::vector<sighting> best;
    for (const sighting& seen : found)
        if (std::none_of(found.begin(), found.end(), [&](const sighting& other) {
                return other.match > seen.match &&
                       std::abs(other.place - seen.place) < d_geometry.samples(LEAD);
            }))
            best.push_back(seen);
    std::sort(best.begin(), best.end(), [](auto& a, auto& b) { return a.place < b.place; });
    return best;
}

sighting preamble_search::judge(const sample* halves, int half, bool is_swapped)
{
    sample* const products = d_lines.get_inbuf();
    for (int n = 0; n < PREAMBLE; n++) {
        const sample chip = halves[half + 2 * n];
        products[n] = (is_swapped ? std::conj(chip) : chip) * std::conj(d_layout.phases[n]);
    }
    const spectral_peak line = strongest_line(d_lines, 0.5);
    const double chip_samples = double(d_geometry.block) / CHIPS;
    return {half / 2.0 * chip_samples, line.frequency / chip_samples, is_swapped,
            line.power / (PREAMBLE * energy(products, PREAMBLE) + 1e-30f)};
}

} // namespace gr::advdefense::cloaking

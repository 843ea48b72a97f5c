#pragma once

#include "band_transform.h"
#include "frame.h"

namespace gr::advdefense::cloaking
{

struct sighting {
    double place;     // of the first chip, in samples
    double frequency; // cycles a sample, once I and Q are the right way round
    bool is_swapped;
    float match; // the preamble's correlation, squared: from 0 to 1
};

// Finds a key's preamble, at any level and frequency, and with I and Q either way round.
//
// The turn from one chip to the next does not mind a frequency offset, so one correlation tries
// them all. It is weak in noise, so it only proposes places, which a coherent search then judges.
class preamble_search
{
public:
    preamble_search(const layout& chips, const cloak_geometry& geometry);

    // Of `block` samples, it looks at the `hop()` that follow the first `margin()`.
    std::vector<sighting> find(const sample* input);
    int margin() const;
    int hop() const;

private:
    static constexpr int HALVES = 2 * CHIPS; // the search has two samples a chip

    sighting judge(const sample* halves, int half, bool is_swapped);

    const layout& d_layout;
    const cloak_geometry d_geometry;
    const int d_width; // bins
    to_band d_to_band;
    from_band d_to_halves;
    fft::fft_complex_fwd d_forward{HALVES}, d_lines{256};
    fft::fft_complex_rev d_reverse{HALVES};
    samples d_bins, d_patterns[2]; // the spectra of the preamble's turns, as sent and swapped
    volk::vector<float> d_fits = volk::vector<float>(HALVES);
};

} // namespace gr::advdefense::cloaking

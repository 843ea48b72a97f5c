#pragma once

#include "air.h"

#include <volk/volk_alloc.hh>

namespace gr::advdefense::virtual_radio
{

// Some of a receiver's samples, throughout which its tuning holds.
struct window {
    instant start;
    double rate; // samples a second, with the receiver's clock error
    int count;
    tuning receiver;
    sample* samples;

    // Adds a carrier of that many Hz, if it lies within the band.
    void add_carrier(double frequency, sample amplitude) const;
};

// Flat Rayleigh fading of unit mean power, as a sum of rays from all round (Clarke's model).
class fading
{
public:
    fading(double doppler, uint64_t seed);
    // `start` is in seconds since the stream began.
    void apply(sample* samples, int count, double start, double rate) const;

private:
    sample at(double time) const;

    static constexpr int RAYS = 16;
    const double d_doppler;
    std::array<double, RAYS> d_shifts, d_phases; // Hz, and cycles
};

// From one sender to one receiver: the part of the sender's band that lies in the receiver's,
// shifted, resampled, scaled and faded.
class path
{
public:
    // Of a receiver's samples: half of the filter, while the bands overlap by a quarter or more.
    static constexpr int LOOKAHEAD = 64;

    path(std::shared_ptr<const transmission> stream, double doppler, uint64_t seed);
    void add_to(const window& heard, float gain);

private:
    void add_signal(const window& heard, const tuning& sender);
    void design_filter(double width);

    const std::shared_ptr<const transmission> d_stream;
    const fading d_fading;
    double d_width = 0; // of the filter, over the sender's rate
    int d_taps = 0, d_phases = 0;
    volk::vector<float> d_filters; // [phase][tap]
    volk::vector<sample> d_sent, d_arriving;
};

// White Gaussian noise that never repeats.
class noise
{
public:
    explicit noise(uint64_t seed);
    void fill(sample* samples, int count, float power);

private:
    uint64_t d_state[2];
    volk::vector<float> d_radii, d_angles, d_real, d_imag;
};

} // namespace gr::advdefense::virtual_radio

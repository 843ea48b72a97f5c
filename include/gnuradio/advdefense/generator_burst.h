#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <memory>
#include <vector>

namespace gr::advdefense
{

// All that the generator needs for one waveform. defenses/generator/geometry.py defines the terms.
struct generator_design {
    int sps;
    bool is_fsk;
    int context;                     // symbols on each side
    std::vector<float> receive_taps; // symmetric
    int pulse_phases;                // fractions of a sample at which the pulses are tabulated
    std::vector<float> pulses;       // [phase][2 pulses][tap]
    std::vector<std::vector<float>> matrices, biases;
    std::array<float, 4> limits;
};

// Defends one burst of unknown level and symbol phase. It advances in steps of 32 symbols that
// depend on the samples alone, so the output is the same for any chunking.
class generator_burst
{
public:
    using sample = std::complex<float>;

    generator_burst(std::shared_ptr<const generator_design> design, float strength);

    std::vector<sample> push(const sample* samples, size_t count);
    std::vector<sample> finish();

private:
    void step(std::vector<sample>& output);
    void filter_until(int64_t end);
    void track_level(int64_t start, int length);
    void track_timing(int64_t start, int length);
    void perturb_symbols();
    void emit_until(int64_t end, std::vector<sample>& output);
    float edge_gain(int64_t index) const;
    sample filtered_at(double time) const;
    size_t at(int64_t index) const { return index - d_origin; }

    const std::shared_ptr<const generator_design> d_design;
    const float d_strength;
    const int d_sps, d_hop, d_pulse_length, d_margin;

    // The input, the receive filter's output and the perturbation, all from sample d_origin on.
    std::vector<sample> d_input, d_filtered, d_added;
    int64_t d_origin, d_filtered_end, d_received = 0, d_emitted = 0;
    bool d_ended = false;
    float d_first_magnitude = 0, d_last_magnitude = 0;

    double d_next_symbol = 0; // its centre, in samples
    std::complex<double> d_timing_line;
    double d_power = 0, d_power_weight = 0;
    double d_clean_energy = 0, d_perturbed_energy = 0; // recent, relative to d_power
    float d_gain = 0;                                  // restores the input's power
    std::vector<float> d_window, d_activations[2];
};

} // namespace gr::advdefense

#pragma once

#include <gnuradio/advdefense/defense.h>
#include <gnuradio/advdefense/generator_weights.h>
#include <gnuradio/advdefense/recogniser.h>
#include <volk/volk_alloc.hh>

#include <map>

namespace gr::advdefense
{

// The real-time defence. It recognises each symbol's modulation, and perturbs it with that
// modulation's network. It advances in steps that depend on the samples alone, so the output is the
// same for any chunking. defenses/generator/geometry.py defines its terms.
class generator : public defense
{
public:
    // As a modulation, this declares none, and has the roll-off found too.
    static constexpr const char* AUTO = "auto";

    generator(generator_weights::sptr weights, int sps, double rolloff);

    std::string check(const std::string& modulation, const budget& size) const override;
    void open(const std::string& modulation, const budget& size) override;
    void push(const sample* samples, size_t count, std::vector<sample>& output) override;
    void finish(std::vector<sample>& output) override;

private:
    // What follows from a network and a roll-off.
    struct tuning {
        std::vector<float> first_bias;
        double amplitude;          // at strength 1
        std::vector<float> pulses; // [fraction of a sample][2 pulses][tap]
        int pulse_length;
    };
    const tuning& tuning_for(const recogniser::run& run);
    void defend_runs(std::vector<sample>& output);
    void perturb(const recogniser::run& run);
    void emit_until(int64_t end, std::vector<sample>& output);
    float edge_gain(int64_t index) const;

    const generator_weights::sptr d_weights;
    const int d_sps, d_pulse_phases, d_margin;
    const double d_rolloff;
    recogniser d_declared, d_automatic, *d_recogniser = &d_declared;
    std::map<std::pair<int, double>, tuning> d_tunings;
    volk::vector<float> d_activations[2]; // aligned, so that no load spans two cache lines
    std::vector<sample> d_halves;

    budget d_budget;
    std::vector<sample> d_added; // the perturbation, from sample d_origin on
    int64_t d_origin = 0, d_emitted = 0;
    int64_t d_preamble_end = 0;
    float d_first_magnitude = 0, d_last_magnitude = 0;
    double d_power = 0;
    double d_clean_energy = 0, d_perturbed_energy = 0; // recent, relative to d_power
    float d_gain = 0;                                  // restores the input's power
};

} // namespace gr::advdefense

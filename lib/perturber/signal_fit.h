// Fits one shape of signal to a stretch of a modulator's output. That output has next to no noise,
// so a right fit leaves a small error and a wrong one cannot.

#pragma once

#include "burst_samples.h"

#include <array>
#include <optional>

namespace gr::advdefense
{

constexpr int WINDOW = 48;   // symbols that are examined at a time
constexpr int EVIDENCE = 24; // symbols: QPSK passes for BPSK on this many once in 8 million
constexpr int SHORTEST = 16; // symbols; fewer tell nothing

// Where a signal's symbols lie, and how they are scaled and turned.
struct signal_lock {
    double time = 0;     // of the next symbol's centre
    double level = 1;    // the signal's RMS
    double phase = 0;    // radians that turn that symbol onto the alphabet; for FSK, pi * h
    double rotation = 0; // radians a symbol, from a frequency offset
    bool is_odd = false;
};

class constellation_fit
{
public:
    explicit constellation_fit(const signal_shape& shape);

    // The receive filter's output, each half symbol from the one before a window's first symbol.
    using halves = std::array<sample, 2 * WINDOW + 3>;
    void read(burst_samples& signal, double rolloff, double time, int count, halves& heard) const;

    // `heard` was read at `time`, which may be a sixteenth of a symbol off unless `is_exact`.
    std::optional<signal_lock> acquire(burst_samples& signal, double rolloff, double time,
                                       int count, const halves& heard, bool is_exact);
    // How many of `count` symbols fit before the first that does not. It corrects `lock` by them.
    int follow(signal_lock& lock, double sps, int count, const halves& heard);
    // Whether they lie about as near to the points as a signal's first guess must.
    bool is_near(const signal_lock& lock, int count, const halves& heard);
    void advance(signal_lock& lock, double sps, int symbols) const;

    // The indices of the points that the last call decided on.
    const uint8_t* decisions() const { return d_decisions; }
    // The roll-off whose pulses best rebuild the samples of those `count` decisions.
    double estimate_rolloff(const burst_samples& signal, const signal_lock& lock, int count) const;

private:
    float decide(const signal_lock& lock, int count, const halves& heard);
    void refine(signal_lock& lock, double sps, int count, const halves& heard, float rate) const;
    sample symbol_at(const sample* heard, sample correction) const;

    const signal_shape& d_shape;
    float d_spacing;             // between points
    std::vector<sample> d_outer; // the points that a window's strongest symbol may be
    sample d_corrections[WINDOW], d_symbols[WINDOW];
    uint8_t d_decisions[WINDOW];
};

// The phase step across a symbol of binary FSK is pi * h times its bit, blurred by its neighbours.
namespace fsk_fit
{
// How many of `count` symbols from `time` on have one constant envelope.
int flat_symbols(const burst_samples& signal, double time, int count);
// Whether the envelope of SHORTEST symbols is constant, as no pulse-shaped data's is.
bool is_constant(const burst_samples& signal, double time);
// The centre of the symbol nearest to `time`.
double timing(const burst_samples& signal, double time, int count);
// Corrects `lock` by `count` flat symbols. Gives the RMS error that is left, over pi * h, or
// infinity if the index is not one of the shape's.
double refine(const burst_samples& signal, const signal_shape& shape, signal_lock& lock, int count,
              bool is_new, uint8_t* decisions);
// Gaussian and rectangular pulses differ by 0.3, and two levels from four by 0.45.
constexpr double TOLERANCE = 0.14;
} // namespace fsk_fit

} // namespace gr::advdefense

#pragma once

#include "frame.h"

#include <deque>

namespace gr::advdefense::cloaking
{

// Refuses input that does not fit in the bandwidth, since what lies outside would be lost.
// Its errors are std::invalid_argument, and name a bandwidth that holds what it has seen.
class band_check
{
public:
    explicit band_check(const cloak_geometry& geometry) : d_geometry(geometry) {}

    // For each frame's input that is not silent: its energy, and the share that is outside.
    void note(const sample* input, double energy, double share);
    // The input has ended, so there is no more time for the running mean to recover.
    void finish() const;

private:
    bool is_noise_floor(double energy, double share) const;
    [[noreturn]] void refuse(double share) const;

    const cloak_geometry d_geometry;
    double d_total = 0, d_outside = 0, d_frames = 0; // running sums
    int d_frames_over = 0, d_signals_over = 0, d_faint_signals_over = 0;
    std::deque<std::vector<sample>> d_widest; // the latest inputs that were over the limit
};

} // namespace gr::advdefense::cloaking

#pragma once

#include "frame_reader.h"
#include "ledger.h"

#include <functional>

namespace gr::advdefense::cloaking
{

// Takes a radio's samples to opened frames, in the order in which they were on the air.
//
// After a frame it looks first where that sender's next should be, which works at a far lower SNR
// than the search does. Places count samples since it was made.
class frame_finder
{
public:
    using handler = std::function<void(opened_frame&&)>;

    frame_finder(const secret& key, const cloak_geometry& geometry, const ledger& runs,
                 handler take);

    void push(const sample* input, int count);
    // The input has ended. A frame that was cut by more than its guard is dropped.
    void finish();
    // The next input does not follow on from the last.
    void restart();
    // No frame that starts before `place` is wanted any more.
    void give_up_before(double place) { d_floor = std::max(d_floor, place); }

    // No frame is still to come from before here, unless a later one leads back to it.
    double searched() const { return d_searched; }
    // Preambles under this key whose frames did not open.
    int64_t rejected() const { return d_rejected; }

private:
    int64_t end() const { return d_origin + d_input.size(); }
    bool has_frame(double place) const { return std::llround(place) + d_geometry.block <= end(); }
    const sample* at(double place) const { return &d_input[std::llround(place) - d_origin]; }
    int64_t window_start(double place) const;
    std::optional<opened_frame> open_expected(const link_state& link);
    bool step();
    void open_sighting();
    void accept(opened_frame&& frame);

    const cloak_geometry d_geometry;
    const layout d_layout;
    const ledger& d_runs;
    const handler d_take;
    preamble_search d_search;
    frame_reader d_reader;

    std::vector<sample> d_input;
    int64_t d_origin, d_searched;
    double d_floor;
    std::deque<sighting> d_sightings;
    std::optional<link_state> d_link; // as of the last frame
    int d_missed = 0;                 // frames since then
    int64_t d_rejected = 0;
    std::deque<double> d_rejected_places; // the latest, which may still open
};

} // namespace gr::advdefense::cloaking

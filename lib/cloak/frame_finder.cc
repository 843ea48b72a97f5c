#include "frame_finder.h"

namespace gr::advdefense::cloaking
{

namespace
{
constexpr int MOST_COASTED = 64; // frames in a row that may be missing from where they should be
constexpr int MOST_REWOUND = 8;  // frames before one that the search has found
constexpr double MUCH_STRONGER = 50;
constexpr float SURE_MATCH = 0.55; // which noise never reaches
} // namespace

frame_finder::frame_finder(const secret& key, const cloak_geometry& geometry, const ledger& runs,
                           handler take)
    : d_geometry(geometry), d_layout(key, geometry), d_runs(runs), d_take(std::move(take)),
      d_search(d_layout, geometry), d_reader(key, d_layout, geometry), d_input(geometry.block),
      d_origin(-geometry.block)
{
    restart();
}

void frame_finder::restart()
{
    d_floor = d_searched = end() - d_geometry.samples(LEAD);
    d_sightings.clear(), d_link.reset();
}

void frame_finder::push(const sample* input, int count)
{
    // Each sample is moved at most once.
    const int64_t kept = (MOST_REWOUND + 2) * d_geometry.length;
    if (const int64_t old = d_searched - kept - d_origin; old > 2 * kept) {
        d_input.erase(d_input.begin(), d_input.begin() + old);
        d_origin += old;
    }
    d_input.insert(d_input.end(), input, input + count);
    while (step()) {
    }
}

void frame_finder::finish()
{
    const std::vector<sample> guard(d_geometry.samples(TRAIL));
    push(guard.data(), guard.size());
    d_link.reset();
    while (step()) {
    }
    d_searched = end();
}

// Filters ring for a while after a much stronger signal, so the window then uses the later guard.
int64_t frame_finder::window_start(double place) const
{
    const int lead = d_geometry.samples(LEAD), later = d_geometry.samples(TRAIL - TAPER);
    const bool is_in_shadow = kernels::energy(at(place - 2 * lead), lead) >
                              MUCH_STRONGER * kernels::energy(at(place), lead);
    return std::llround(place) + (is_in_shadow && has_frame(place + later) ? later : 0);
}

std::optional<opened_frame> frame_finder::open_expected(const link_state& link)
{
    const int64_t start = window_start(link.place);
    return d_reader.open(at(start), start, link);
}

// Does the next thing, or returns false if that needs more input.
bool frame_finder::step()
{
    if (d_link) {
        const double place = d_link->place + (d_missed + 1) * d_link->period;
        const double next = d_sightings.empty() ? d_searched : d_sightings.front().place;
        if (!d_missed || next > place + d_geometry.samples(LEAD)) {
            if (!has_frame(place))
                return false;
            if (auto frame = open_expected(d_link->after(d_missed + 1)))
                accept(std::move(*frame));
            else if (++d_missed >= MOST_COASTED || d_link->last.name.ends)
                d_link.reset();
            return true;
        }
    }
    if (!d_sightings.empty()) {
        if (!has_frame(d_sightings.front().place))
            return false;
        open_sighting();
        return true;
    }
    const int64_t start = d_searched - d_search.margin();
    if (!has_frame(start))
        return false;
    for (sighting seen : d_search.find(at(start))) {
        seen.place += start;
        d_sightings.push_back(seen);
    }
    d_searched += d_search.hop();
    return true;
}

void frame_finder::open_sighting()
{
    const sighting seen = d_sightings.front();
    d_sightings.pop_front();
    const int64_t start = window_start(seen.place);
    auto found = d_reader.open(at(start), start, seen, d_runs.likely());
    if (!found) {
        // Two blocks of the search may each see a preamble that lies on their border.
        const bool is_new = d_rejected_places.empty() ||
                            seen.place > d_rejected_places.back() + d_geometry.samples(PREAMBLE);
        if (is_new && seen.match > SURE_MATCH)
            d_rejected++, d_rejected_places.push_back(seen.place);
        if (d_rejected_places.size() > MOST_REWOUND + 1)
            d_rejected_places.pop_front();
        return;
    }

    // Now that the nonces and the path are known, the burst's earlier frames may open too.
    std::vector<opened_frame> frames;
    frames.push_back(std::move(*found));
    while (frames.size() <= MOST_REWOUND && !frames.back().link.last.name.starts) {
        const link_state earlier = frames.back().link.after(-1);
        if (earlier.place < d_floor || !(found = open_expected(earlier)))
            break;
        frames.push_back(std::move(*found));
    }
    for (; !frames.empty(); frames.pop_back())
        accept(std::move(frames.back()));
}

void frame_finder::accept(opened_frame&& frame)
{
    const double place = frame.link.place, half = d_geometry.length / 2.0;
    d_link = frame.link, d_missed = 0;
    // Samples may have been dropped, so the next frame can start anywhere behind this preamble.
    d_sightings.clear();
    d_searched = place + d_geometry.samples(PREAMBLE);
    give_up_before(place + half);
    const auto opened =
        std::remove_if(d_rejected_places.begin(), d_rejected_places.end(),
                       [&](double other) { return std::abs(other - place) < half; });
    d_rejected -= d_rejected_places.end() - opened;
    d_rejected_places.erase(opened, d_rejected_places.end());
    d_take(std::move(frame));
}

} // namespace gr::advdefense::cloaking

#pragma once

#include "header.h"

#include <deque>
#include <map>

namespace gr::advdefense::cloaking
{

// Remembers how far each sender's run has come, for as long as the receiver lives.
class ledger
{
public:
    // The latest frame of the run that `name` belongs to, if any has been entered.
    const header* latest(const label& name) const
    {
        const auto run = find(name);
        return run == d_runs.end() ? nullptr : &run->second;
    }

    void enter(const header& fields)
    {
        const auto run = find(fields.name);
        const key id =
            run == d_runs.end() ? key(fields.name.station, fields.name.counter) : run->first;
        d_runs.insert_or_assign(id, fields);
        d_recent.erase(std::remove(d_recent.begin(), d_recent.end(), id), d_recent.end());
        d_recent.push_front(id);
        d_recent.resize(std::min(d_recent.size(), RECENT_RUNS));
    }

    // The next few frames of the runs that were heard last.
    std::vector<header> likely() const
    {
        std::vector<header> next;
        for (const key& id : d_recent)
            for (int step = 1; step <= LIKELY_FRAMES; step++)
                next.push_back({d_runs.at(id).name.later(step), d_runs.at(id).level});
        return next;
    }

private:
    using key = std::pair<int, int64_t>; // the station, and the first counter that was heard
    // Counters this close are of one run. Two runs of one station are so once in 30 million.
    static constexpr int64_t REACH = 1ll << 32;
    static constexpr size_t RECENT_RUNS = 4;
    static constexpr int LIKELY_FRAMES = 3;

    std::map<key, header>::const_iterator find(const label& name) const
    {
        const int64_t counter = name.counter;
        const auto run = d_runs.lower_bound({name.station, counter - REACH});
        return run != d_runs.end() && run->first < key(name.station, counter + REACH)
                   ? run
                   : d_runs.end();
    }

    std::map<key, header> d_runs;
    std::deque<key> d_recent;
};

} // namespace gr::advdefense::cloaking

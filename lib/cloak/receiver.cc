#include <gnuradio/advdefense/cloak_receiver.h>

#include <gnuradio/advdefense/cloak_sender.h>

#include "frame_finder.h"

namespace gr::advdefense
{

using namespace cloaking;

namespace
{
constexpr int STRETCHES = 8;       // of a frame, whose SNRs are told apart
constexpr float MUCH_WEAKER = 0.1; // than the frame as a whole
constexpr float LEAST_SNR = 0.1;   // that so few samples can show
constexpr int LARGEST_PUSH = 1 << 16;

float decibels(float ratio) { return 10 * std::log10(ratio); }

// The noise lies evenly over a frame, so a stretch that is much weaker than the rest has a lower
// SNR. The silence that ends a burst is not reported.
std::vector<std::pair<int, float>> snrs_db(const opened_frame& frame, int carried)
{
    std::vector<std::pair<int, float>> marks{{0, decibels(frame.snr)}};
    const int size = carried / STRETCHES;
    bool was_weak = false;
    for (int first = 0; frame.noise && first + size <= int(frame.samples.size()); first += size) {
        const float snr = kernels::energy(&frame.samples[first], size) / size / frame.noise - 1;
        const bool is_weak = frame.snr > 1 / MUCH_WEAKER && snr < MUCH_WEAKER * frame.snr;
        if (is_weak == std::exchange(was_weak, is_weak))
            continue;
        marks.resize(first ? marks.size() : 0);
        marks.emplace_back(first, decibels(is_weak ? std::max(snr, LEAST_SNR) : frame.snr));
    }
    if (was_weak && frame.link.last.name.ends)
        marks.back().second = decibels(frame.snr);
    return marks;
}
} // namespace

struct cloak_receiver::parts {
    parts(cloak_receiver& owner, const secret& key)
        : self(owner), finder(key, owner.d_geometry, runs, [this](auto&& frame) { take(frame); })
    {
    }

    void take(opened_frame& frame)
    {
        const label& name = frame.link.last.name;
        tally& counts = self.d_counts;
        const header* const latest = runs.latest(name);
        if (name.station && name.station == self.d_station)
            return;
        if (latest && name.counter <= latest->name.counter) {
            counts.replayed++;
            return;
        }
        const int64_t lost =
            latest ? name.counter - latest->name.counter - 1 : count_earlier(frame);
        counts.lost += lost;
        // After a long silence between bursts, there is no stream for zeros to keep in step.
        if (lost < label::YOUTH || !latest->name.ends)
            self.give_zeros(std::min(lost - self.d_given_up, self.frames_passed(frame.link.place)));

        is_untagged |= name.starts || !latest || latest != speaker || latest->name.ends;
        runs.enter(frame.link.last);
        speaker = runs.latest(name);
        counts.frames++, counts.snr_db = decibels(frame.snr);
        counts.is_in_burst = !name.ends, counts.is_real = name.is_real;
        self.d_accounted = frame.link.place + self.d_geometry.length, self.d_given_up = 0;
        if (frame.samples.empty())
            return;
        piece& output = self.d_output.emplace_back();
        output.snrs_db = snrs_db(frame, self.d_geometry.carried);
        output.samples = std::move(frame.samples);
        if (std::exchange(is_untagged, false))
            output.station = name.station;
    }

    // For a sender's first frame to open: those before it were lost, unless we came late.
    int64_t count_earlier(const opened_frame& frame)
    {
        const label& name = frame.link.last.name;
        const int64_t age = name.counter % label::YOUTH;
        auto& earlier = self.d_counts.earlier;
        if (!name.is_young)
            earlier.reset();
        else if (age <= frame.link.place / self.d_geometry.length + 0.25)
            return age;
        else if (earlier)
            *earlier += age;
        return 0;
    }

    cloak_receiver& self;
    ledger runs;
    frame_finder finder;
    const header* speaker = nullptr; // the run of the last frame
    bool is_untagged = false;
};

cloak_receiver::cloak_receiver(const secret& key, double bandwidth, int station)
    : d_geometry(bandwidth), d_station(checked_station(station)),
      d_parts(std::make_unique<parts>(*this, key))
{
}

cloak_receiver::~cloak_receiver() = default;

cloak_receiver::tally cloak_receiver::counts() const
{
    tally counts = d_counts;
    counts.rejected = d_parts->finder.rejected();
    counts.is_overdue =
        counts.is_in_burst && (d_given_up || frames_passed(d_parts->finder.searched()) > 1);
    return counts;
}

void cloak_receiver::push(const sample* input, int count)
{
    require_finite(input, count);
    for (int n = 0; n < count; n += LARGEST_PUSH)
        d_parts->finder.push(input + n, std::min(LARGEST_PUSH, count - n));
}

int64_t cloak_receiver::frames_passed(double place) const
{
    return std::llround((place - d_accounted) / d_geometry.length);
}

void cloak_receiver::give_zeros(int64_t frames)
{
    if (frames <= 0)
        return;
    d_output.emplace_back().zeros = frames * d_geometry.carried;
    d_accounted += frames * d_geometry.length, d_given_up += frames;
}

// It stays two frames behind the search, since those may be found yet.
void cloak_receiver::give_up()
{
    if (!d_counts.is_in_burst)
        return;
    give_zeros(frames_passed(d_parts->finder.searched()) - 2);
    d_parts->finder.give_up_before(d_accounted - d_geometry.length / 2);
}

void cloak_receiver::finish()
{
    d_parts->finder.finish();
    const double end = d_parts->finder.searched() + d_geometry.samples(LEAD + TRAIL);
    if (d_counts.is_in_burst)
        give_zeros((end - d_accounted) / d_geometry.length);
}

void cloak_receiver::restart()
{
    d_parts->finder.restart();
    d_output.clear();
    d_counts.is_in_burst = false;
}

} // namespace gr::advdefense

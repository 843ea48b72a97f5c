#include <gnuradio/advdefense/cloak_sender.h>

#include "band_check.h"
#include "payload.h"
#include "series.h"

#include <sodium.h>

namespace gr::advdefense
{

using namespace cloaking;

namespace
{
constexpr double MOST_POWER = 1e28;
constexpr int EDGE_MARGIN = 3; // bins, for what leaks from a tone at the band's edge
} // namespace

// Makes one frame at a time, and numbers them.
class cloak_sender::sealer
{
public:
    sealer(const secret& key, const cloak_geometry& geometry, int station, bool is_real)
        : band(geometry), d_geometry(geometry), d_mix_key(frame_key(key, geometry, "mix")),
          d_layout(key, geometry), d_code(key, geometry), d_series(geometry),
          d_to_air(geometry.block, CHIPS, geometry.parts), d_air(geometry.length)
    {
        randombytes_buf(&d_next.counter, sizeof d_next.counter);
        d_next.counter =
            (d_next.counter >> (64 - label::COUNTER_BITS)) / label::YOUTH * label::YOUTH;
        d_next.station = station, d_next.is_young = true, d_next.is_real = is_real;
        for (int n = 0, size = geometry.samples(TAPER); n < size; n++)
            d_taper.push_back(sin(M_PI / 2 * (n + 0.5) / size));
        // A sweep, so that a receiver that misreads the level of silence gives no click.
        for (int n = 0; n < BINS; n++)
            d_filling.emplace_back(std::polar(1.0, M_PI * n * n / BINS));
    }

    const std::vector<sample>& seal(const sample* input, int new_samples, bool starts, bool ends)
    {
        header fields{std::exchange(d_next, d_next.later(1)), level::SILENT};
        label& name = fields.name;
        name.starts = starts, name.ends = ends;
        name.holds = !new_samples                       ? content::none
                     : new_samples < d_geometry.carried ? content::part
                                                        : content::whole;
        if (new_samples)
            fields.level = analyse(input);
        if (fields.level == level::SILENT)
            std::copy(d_filling.begin(), d_filling.end(), d_values.begin());
        const float gain = std::sqrt(bins_energy(name.holds) / energy(d_values.data(), BINS));
        scale(d_values.data(), d_values.data(), gain, BINS);
        write_spare(&d_values[BINS], name.holds, new_samples);
        d_mix.mix(d_values.data(), d_mix_key, d_code.nonce(name));
        modulate(fields);
        return d_air;
    }

    band_check band;

private:
    // Leaves the input's bins in d_values, at any scale, and returns their level.
    int analyse(const sample* input)
    {
        const double total = kernels::energy(input, d_geometry.carried);
        const double power = total / d_geometry.carried;
        if (!(power < MOST_POWER))
            throw std::invalid_argument(
                "the input holds a sample that is not finite, or is far too large");
        if (level::of(power) == level::SILENT)
            return level::SILENT;
        const float left_out = d_series.fit(input, 1 / std::sqrt(total), 1, d_values.data());
        const float kept = energy(d_values.data(), BINS);
        if (!d_geometry.is_whole_band()) {
            const int edge = d_geometry.bandwidth / 2 * d_geometry.period + EDGE_MARGIN;
            const float inside = energy(&d_values[BINS / 2 - edge], 2 * edge + 1);
            band.note(input, total, std::clamp(left_out + kept - inside, 0.f, 1.f));
        }
        return kept > 1e-20f ? level::of(power * kept) : level::SILENT;
    }

    void modulate(const header& fields)
    {
        // The two transforms together have a gain of CHIPS.
        const auto [pilot_gain, mixed_gain] = amplitudes(fields.name);
        sample* const chips = d_to_spectrum.samples();
        for (int n = 0; n < MIXED; n++)
            chips[d_layout.mixed[n]] = d_values[n] * (mixed_gain / CHIPS);
        for (int n = 0; n < PILOTS; n++)
            chips[d_layout.places[n]] = d_layout.phases[n] * (pilot_gain / CHIPS);
        const symbols coded = d_code.encode(fields);
        for (int n = 0; n < CODED; n++)
            chips[d_layout.places[d_layout.coded[n]]] *= coded[n];
        d_to_spectrum.to_bins(d_spectrum.data());

        const sample* const block = d_to_air.from_bins(d_spectrum.data());
        const int size = d_geometry.block, lead = d_geometry.samples(LEAD);
        auto end = std::copy_n(block + size - lead, lead, d_air.begin());
        end = std::copy_n(block, size, end);
        std::copy_n(block, d_air.end() - end, end);
        for (size_t n = 0; n < d_taper.size(); n++)
            d_air[n] *= d_taper[n], d_air[d_air.size() - 1 - n] *= d_taper[n];
    }

    const cloak_geometry d_geometry;
    const secret d_mix_key;
    const layout d_layout;
    const header_code d_code;
    label d_next;
    series_fit d_series;
    keyed_mix d_mix{MIXED};
    to_band d_to_spectrum{CHIPS, CHIPS};
    from_band d_to_air;
    std::vector<float> d_taper;
    samples d_filling, d_values = samples(MIXED), d_spectrum = samples(CHIPS);
    std::vector<sample> d_air;
};

int checked_station(int station)
{
    if (station < 0 || station > UINT8_MAX)
        throw std::invalid_argument(
            fmt::format("the station must be from 1 to 255, or 0 for none, got {}", station));
    return station;
}

cloak_sender::cloak_sender(const secret& key, double bandwidth, int station, bool is_real,
                           handler send)
    : d_geometry(bandwidth),
      d_sealer(std::make_unique<sealer>(key, d_geometry, checked_station(station), is_real)),
      d_send(std::move(send)), d_input(2 * d_geometry.carried)
{
}

cloak_sender::~cloak_sender() = default;

void cloak_sender::push(const sample* input, int count)
{
    while (count) {
        if (d_held == d_geometry.carried)
            cut(false);
        const int taken = std::min(count, d_geometry.carried - d_held);
        std::copy_n(input, taken, &d_input[d_geometry.carried + d_held]);
        d_held += taken, input += taken, count -= taken;
    }
}

void cloak_sender::push_silence(int count) { push(std::vector<sample>(count).data(), count); }

void cloak_sender::pad(bool ends_burst)
{
    if (d_held)
        push_silence(d_geometry.carried - d_held);
    cut(ends_burst);
}

// The frame reaches back over samples that have been sent. Zeros in their place would make an edge,
// which no band-limited series can follow.
void cloak_sender::cut(bool ends_burst)
{
    if (!d_held) {
        if (ends_burst && d_is_in_burst)
            fill(true);
        return;
    }
    send(&d_input[d_held], d_held, ends_burst);
    std::copy_n(&d_input[std::exchange(d_held, 0)], d_geometry.carried, d_input.begin());
}

void cloak_sender::fill(bool ends_burst) { send(nullptr, 0, ends_burst); }

void cloak_sender::finish()
{
    d_geometry.is_whole_band() ? cut(true) : pad(true);
    d_sealer->band.finish();
}

void cloak_sender::restart()
{
    std::fill(d_input.begin(), d_input.end(), 0);
    d_held = 0, d_is_in_burst = false;
}

void cloak_sender::send(const sample* input, int new_samples, bool ends_burst)
{
    const bool starts_burst = !std::exchange(d_is_in_burst, !ends_burst);
    d_send(
        {d_sealer->seal(input, new_samples, starts_burst, ends_burst), starts_burst, ends_burst});
}

} // namespace gr::advdefense

#include <gnuradio/advdefense/cloak.h>
#include <gnuradio/advdefense/radio_feed.h>

namespace gr::advdefense
{

using namespace std::chrono_literals;
using verdict = packet_ends::verdict;

namespace
{
// How long input may pause before what is held leaves. Each such frame takes a whole frame's time
// on the air, so a stream that comes in ordinary buffers must not count as pausing.
constexpr auto PAUSE_AT_END = 1ms, PAUSE_NEAR_END = 20ms, PAUSE_ELSEWHERE = 100ms;
// In frames: the most that filters keep of a packet, and the least silence that follows one. The
// silence takes the packet's end through the filters of the user's receiver.
constexpr double KEPT_BY_FILTERS = 0.3, LEAST_SILENCE = 0.23;
constexpr auto IDLE_LEAD = 20ms; // by which idle frames run ahead of the clock
constexpr int LARGEST_TAKE = 1 << 15;

const auto START = pmt::mp("tx_sob"), END = pmt::mp("tx_eob"), TIME = pmt::mp("tx_time");
const auto FREQUENCY = pmt::mp("tx_freq"), COMMAND = pmt::mp("tx_command");

bool is_command(const tag_t& tag) { return tag.key == FREQUENCY || tag.key == COMMAND; }
bool is_start(const tag_t& tag) { return tag.key == START || tag.key == TIME; }
bool is_end(const tag_t& tag) { return tag.key == END; }
} // namespace

cloak::sptr cloak::make(const std::string& key_file, double bandwidth, const cloak_options& options)
{
    return gnuradio::make_block_sptr<cloak>(load_key(key_file), bandwidth, options);
}

cloak::cloak(const secret& key, double bandwidth, const cloak_options& options)
    : stream_block("cloak", sizeof(sample), sizeof(sample), LARGEST_TAKE), d_options(options),
      d_length_key(pmt::mp(options.length_tag)),
      d_sender(key, bandwidth, options.station, options.is_real,
               [this](const cloak_sender::frame& frame) { send(frame); }),
      d_packets(KEPT_BY_FILTERS * frame_length())
{
    if (!(options.sample_rate >= 0))
        throw std::invalid_argument(
            fmt::format("the sample rate must be above 0, got {}", options.sample_rate));
    // Idle frames keep the buffer full, and input has to wait behind them.
    if (!options.idle)
        set_min_output_buffer(0, 2 * LARGEST_TAKE);
}

void cloak::restart()
{
    d_sender.restart();
    d_rate = d_options.sample_rate ? d_options.sample_rate : rate_of_long_queue_behind(*this);
    d_packets = packet_ends(KEPT_BY_FILTERS * frame_length());
    d_before_frame.clear(), d_after_burst.clear();
    d_is_between_packets = true;
}

// Each burst becomes whole frames, however short it is, so they are taken one at a time.
int cloak::most_to_take(int count, const std::vector<tag_t>& tags) const
{
    const auto edge = std::find_if(tags.begin(), tags.end(), [](const tag_t& tag) {
        return is_start(tag) || is_end(tag) || is_command(tag);
    });
    return edge == tags.end() ? count : edge->offset + 1;
}

void cloak::take(const void* items, int count, const std::vector<tag_t>& tags)
{
    const auto* input = static_cast<const sample*>(items);
    int done = 0;
    for (auto first = tags.begin(), last = first; first != tags.end(); first = last) {
        last = std::find_if(first, tags.end(),
                            [&](const tag_t& tag) { return tag.offset != first->offset; });
        push(input + done, first->offset - done);
        take_tagged(input + first->offset, {first, last});
        done = first->offset + 1;
    }
    push(input + done, count - done);
    d_last_input = clock::now();
}

// UHD obeys a command before its sample, or after it if that is the last of a burst.
void cloak::take_tagged(const sample* input, const std::vector<tag_t>& tags)
{
    const auto has = [&](auto test) { return std::any_of(tags.begin(), tags.end(), test); };
    for (const tag_t& tag : tags)
        if (tag.key == d_length_key && (pmt::is_integer(tag.value) || pmt::is_uint64(tag.value)))
            d_packets.start(pmt::is_integer(tag.value) ? pmt::to_long(tag.value)
                                                       : pmt::to_uint64(tag.value));
    const bool ends = has(is_end) || (has(is_command) && d_packets.is_at_last());
    if (has(is_start) && !d_is_between_packets)
        end_packet();
    else if (has(is_command) && !ends)
        d_sender.cut(!d_options.idle);
    for (const tag_t& tag : tags) {
        if (is_command(tag))
            (ends ? d_after_burst : d_before_frame).push_back(tag);
        else if (tag.key == TIME && !d_options.idle)
            d_before_frame.push_back(tag);
    }
    push(input, 1);
    if (ends)
        end_packet();
}

void cloak::push(const sample* input, int count)
{
    d_sender.push(input, count);
    d_packets.advance(count);
    d_is_between_packets &= !count;
}

void cloak::end_packet()
{
    d_sender.push_silence(LEAST_SILENCE * frame_length());
    d_sender.pad(!d_options.idle);
    d_is_between_packets = true;
    // In one endless burst, the start of the next frame is the same moment.
    d_before_frame.insert(d_before_frame.end(), d_after_burst.begin(), d_after_burst.end());
    d_after_burst.clear();
}

stream_block::clock::time_point cloak::pause_deadline() const
{
    const verdict place = d_packets.judge();
    return d_last_input + (place == verdict::at_end     ? PAUSE_AT_END
                           : place == verdict::near_end ? PAUSE_NEAR_END
                                                        : PAUSE_ELSEWHERE);
}

std::optional<stream_block::clock::time_point> cloak::due() const
{
    if (d_options.idle)
        return d_air_end - IDLE_LEAD;
    return d_sender.held() ? std::optional(pause_deadline()) : std::nullopt;
}

void cloak::act()
{
    if (d_is_between_packets) {
        d_sender.push_silence(frame_length());
        d_sender.cut(false);
    } else if (!d_sender.held() || clock::now() < pause_deadline()) {
        d_sender.fill();
    } else if (d_packets.judge() == verdict::elsewhere) {
        d_sender.cut(!d_options.idle);
    } else {
        d_packets.confirm();
        end_packet();
    }
}

void cloak::finish() { d_sender.finish(); }

// A burst's own length is not known when it starts, so the length tag is on each frame.
void cloak::send(const cloak_sender::frame& frame)
{
    const uint64_t first = emitted(), last = first + frame.samples.size() - 1;
    if (!d_options.length_tag.empty())
        tag_output(first, d_length_key, pmt::from_long(frame.samples.size()));
    if (frame.starts_burst)
        tag_output(first, START, pmt::PMT_T);
    for (const tag_t& tag : std::exchange(d_before_frame, {}))
        tag_output(first, tag.key, tag.value);
    if (frame.ends_burst) {
        for (const tag_t& tag : std::exchange(d_after_burst, {}))
            tag_output(last, tag.key, tag.value);
        tag_output(last, END, pmt::PMT_T);
    }
    emit(frame.samples.data(), frame.samples.size());
    d_frames++;
    if (d_rate) {
        const std::chrono::duration<double> seconds(frame.samples.size() / d_rate);
        d_air_end = std::max(d_air_end, clock::now() - IDLE_LEAD) +
                    std::chrono::round<clock::duration>(seconds);
    }
}

} // namespace gr::advdefense

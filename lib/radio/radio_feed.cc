#include <gnuradio/advdefense/radio_feed.h>

#include <gnuradio/block_detail.h>
#include <gnuradio/buffer.h>
#include <gnuradio/buffer_reader.h>
#ifdef ADVDEFENSE_HAS_SOAPY
#include <gnuradio/soapy/block.h>
#endif

#include <algorithm>
#include <cmath>
#include <typeinfo>

namespace gr::advdefense
{

namespace
{

constexpr int HACKRF_BUFFER = 131072;
constexpr int SMALL_FLUSH = 1 << 19; // twice what fits in an N210's 1 MiB transmit buffer
// LimeSuite's queue is the longest that we know. The rest is for transfers under way on the bus.
constexpr int LONGEST_FLUSH = (1 << 22) + SMALL_FLUSH;
// A LimeSDR's packets are of 1,020 or 1,360 samples, and so do not end where our buffers do.
constexpr int LEAST_PADDING = 4096;

// Seconds. Input that stops with no tag to say that a burst has ended may only be late.
constexpr double UNMARKED_PAUSE = 0.25;
// Seconds by which padding is early, to allow for a busy machine.
constexpr double MARGIN = 0.05;
// Seconds for which we let a write wait for a buffer. gr-soapy logs an error after 0.1.
constexpr double LONGEST_WAIT = 0.06;

double rate_of([[maybe_unused]] const gr::basic_block& sink)
{
#ifdef ADVDEFENSE_HAS_SOAPY
    if (const auto* radio = dynamic_cast<const gr::soapy::block*>(&sink))
        return std::max(1.0, radio->get_sample_rate(0)); // 0 until it is set, for some
#endif
    return 1e6; // a USRP's does not matter, and this is a HackRF's lowest
}

std::vector<const gr::block*> readers_of(const gr::block& block)
{
    std::vector<const gr::block*> readers;
    if (block.detail()->noutputs())
        for (size_t index = 0; index < block.detail()->output(0)->nreaders(); index++)
            readers.push_back(block.detail()->output(0)->reader(index)->link().get());
    return readers;
}

} // namespace

std::optional<std::string> hardware_of(const gr::basic_block& block)
{
#ifdef ADVDEFENSE_HAS_SOAPY
    if (const auto* radio = dynamic_cast<const gr::soapy::block*>(&block))
        return radio->get_driver_key() == "HackRF" ? "HackRF" : radio->get_hardware_key();
#endif
    // By the type's name, which needs no headers of the driver's.
    const std::string type = typeid(block).name();
    if (type.find("usrp_sink") != std::string::npos)
        return "usrp";
    return type.find("soapy") != std::string::npos ? std::optional<std::string>("") : std::nullopt;
}

driver_queue::driver_queue(std::string hardware, double rate)
{
    std::transform(hardware.begin(), hardware.end(), hardware.begin(),
                   [](unsigned char c) { return std::tolower(c); });
    const auto is = [&](const char* name) { return hardware.find(name) != std::string::npos; };
    // SoapyPlutoSDR's buffer is the largest but for a HackRF's: 4,096 samples, or in later
    // releases the power of two that lasts 1/60 s.
    buffer = std::exp2(std::ceil(std::log2(std::clamp(rate / 60, 4096.0, 4e6))));
    flush = LONGEST_FLUSH;
    // A Soapy sink that we cannot ask gets what the worst of them needs.
    repeats_split_writes = is("hackrf") || hardware.empty();
    if (repeats_split_writes)
        buffer = HACKRF_BUFFER;
    if (is("usrp"))
        buffer = 0;
    if (is("hackrf")) // SoapyHackRF holds 15 buffers and a partly filled one, and libhackrf 4 more
        flush = (15 + 1 + 4) * HACKRF_BUFFER;
    else if (is("usrp") || is("b20") || is("b21") || is("pluto") || is("advdefense"))
        flush = std::max(SMALL_FLUSH, 8 * buffer);
}

double rate_of_long_queue_behind(const gr::block& block)
{
    auto sinks = readers_of(block);
    for (const gr::block* next : readers_of(block))
        if (next->relative_rate() == 1)
            for (const gr::block* sink : readers_of(*next))
                sinks.push_back(sink);
    for (const gr::block* sink : sinks) {
        const std::string hardware = hardware_of(*sink).value_or("");
        if (!hardware.empty() && driver_queue(hardware, rate_of(*sink)).flush == LONGEST_FLUSH)
            return rate_of(*sink);
    }
    return 0;
}

std::optional<radio_feed> radio_feed::behind(const gr::block& block)
{
    const auto output = block.detail()->output(0);
    for (size_t index = 0; index < output->nreaders(); index++) {
        gr::buffer_reader* reader = output->reader(index);
        const auto unread = [reader] {
            gr::thread::scoped_lock guard(*reader->mutex());
            return reader->items_available();
        };
        const gr::block* sink = reader->link().get();
        if (const auto hardware = hardware_of(*sink))
            return radio_feed(*hardware, [sink] { return rate_of(*sink); }, unread);
    }
    return std::nullopt;
}

radio_feed::radio_feed(const std::string& hardware, std::function<double()> read_rate,
                       std::function<int()> unread)
    : d_read_rate(std::move(read_rate)), d_unread(std::move(unread)), d_rate(d_read_rate()),
      d_queue(hardware, d_rate)
{
}

// gr-soapy writes all that is waiting, so a buffer starts only once it has taken the one before.
int radio_feed::room(int wanted)
{
    if (!d_queue.repeats_split_writes)
        return wanted;
    const int filled = d_given % d_queue.buffer;
    if (!filled && d_given) {
        const double duration = d_queue.buffer / d_rate;
        if (d_unread()) {
            d_buffer_taken_at = clock::now();
            return 0;
        }
        const bool may_be_full = backlog() > d_queue.flush / d_rate / 2;
        if (may_be_full && seconds(clock::now() - std::max(d_buffer_taken_at, d_given_at)).count() <
                               duration - LONGEST_WAIT)
            return 0;
    }
    return std::min(wanted, d_queue.buffer - filled);
}

void radio_feed::given(int count, bool is_signal)
{
    if (const int buffer = d_queue.buffer) {
        const int whole = (d_given % buffer + count) / buffer * buffer;
        d_backlog = std::min(backlog() + whole / d_rate, d_queue.flush / d_rate);
        d_given_at = clock::now();
    }
    d_given += count;
    if (is_signal)
        d_signal_end = d_given;
}

double radio_feed::backlog() const
{
    return std::max(0.0, d_backlog - seconds(clock::now() - d_given_at).count());
}

int radio_feed::padding_from(uint64_t position) const
{
    const int buffer = d_queue.buffer;
    return LEAST_PADDING + (buffer - (position + LEAST_PADDING) % buffer) % buffer;
}

// Padding waits while the radio has enough to play, so that packets that come quickly share
// buffers. Where no burst has ended it waits until the radio has run dry, and so harms nothing.
int radio_feed::padding(bool burst_has_ended)
{
    const double pause = seconds(clock::now() - d_given_at).count();
    const bool is_due = burst_has_ended ? backlog() < d_queue.buffer / d_rate + MARGIN
                                        : pause > UNMARKED_PAUSE && !backlog();
    if (!holds_signal() || !is_due)
        return 0;
    d_rate = d_read_rate();
    return d_signal_end + padding_from(d_signal_end) - d_given;
}

} // namespace gr::advdefense

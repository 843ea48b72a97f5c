#include <gnuradio/advdefense/bit_comparator.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

namespace gr::advdefense
{

namespace
{
// Unrelated streams agree on three quarters of a window with probability below 1e-30.
constexpr int64_t WINDOW = 512;
constexpr int64_t SHORTEST_WINDOW = 64; // at the end of a stream
constexpr int64_t HELD_BACK = 2 * WINDOW;
constexpr int64_t RECEIVED_BACKLOG = 1 << 17;
constexpr int64_t LARGEST_DELAY = 1 << 26;
} // namespace

double ber_reading::ber() const { return locked && bits ? double(errors) / double(bits) : 0.5; }

std::pair<double, double> ber_reading::interval() const
{
    if (!locked || !bits)
        return {0.0, 1.0};
    const double z2 = 1.959964 * 1.959964, n = double(bits), k = double(errors);
    const double centre = (k + z2 / 2) / (n + z2);
    const double half = std::sqrt(z2 * (k * (n - k) / n + z2 / 4)) / (n + z2);
    return {errors ? centre - half : 0.0, std::min(centre + half, 1.0)};
}

void bit_comparator::history::append(const uint8_t* source, size_t count)
{
    const size_t old = bits.size();
    bits.resize(old + count);
    std::transform(source, source + count, bits.begin() + old, [](uint8_t b) { return b & 1; });
}

void bit_comparator::history::forget_before(int64_t index)
{
    // Erasing only large parts keeps the cost for each bit constant.
    const int64_t stale = std::min(index, end()) - begin;
    if (stale > static_cast<int64_t>(bits.size() / 2)) {
        bits.erase(bits.begin(), bits.begin() + stale);
        begin += stale;
    }
}

bit_comparator::bit_comparator(int64_t max_delay) : d_max_delay(max_delay)
{
    if (max_delay < 0 || max_delay > LARGEST_DELAY)
        throw std::invalid_argument("max_delay must be from 0 to 67108864 bits");
}

size_t bit_comparator::sent_room() const
{
    const int64_t wanted = d_examined - d_reading.delay + d_max_delay + RECEIVED_BACKLOG;
    return std::max<int64_t>(0, wanted - d_sent.end());
}

size_t bit_comparator::received_room() const
{
    return std::max<int64_t>(0, d_examined + RECEIVED_BACKLOG - d_received.end());
}

void bit_comparator::add_sent(const uint8_t* bits, size_t count) { d_sent.append(bits, count); }

void bit_comparator::add_received(const uint8_t* bits, size_t count)
{
    d_received.append(bits, count);
}

void bit_comparator::compare(bool sent_ended, bool received_ended)
{
    while (true) {
        const int64_t length = std::min(WINDOW, d_received.end() - d_examined);
        if (length == 0 || (length < WINDOW && !received_ended))
            break;
        if (!(d_reading.locked ? track(length, sent_ended) : acquire(length, sent_ended)))
            break;
    }
    d_received.forget_before(d_counted);
    d_sent.forget_before(d_counted - d_reading.delay - d_max_delay);
}

bool bit_comparator::finished(bool sent_ended, bool received_ended) const
{
    const int64_t reach = d_reading.locked ? 0 : d_max_delay + WINDOW;
    return (received_ended && d_examined == d_received.end()) ||
           (sent_ended && d_examined - d_reading.delay >= d_sent.end() + reach);
}

void bit_comparator::settle() { count_until(d_examined); }

void bit_comparator::reset_counts()
{
    settle();
    d_reading.bits = d_reading.errors = d_reading.unlocked_bits = d_reading.lock_losses = 0;
    d_outage_bits = d_outage_errors = 0;
}

// Examines the next window under the known delay. False if it has to wait for sent bits.
bool bit_comparator::track(int64_t length, bool sent_ended)
{
    const int64_t delay = d_reading.delay;
    const int64_t end = std::min(d_examined + length, d_sent.end() + delay);
    if (end <= d_examined || (end < d_examined + length && !sent_ended))
        return false;

    // A short last window is judged together with the bits before it.
    const int64_t from = std::max({end - WINDOW, d_received.begin, d_sent.begin + delay});
    if (agrees(from, end, delay)) {
        d_examined = end;
        count_until(std::max(d_counted, end - HELD_BACK));
        return true;
    }
    const double earlier = double(mismatches(d_counted, (d_counted + d_examined) / 2, delay));
    const double rate = (double(d_reading.errors) + earlier) / double(d_reading.bits + WINDOW);
    count_until(edge_of_agreement(d_counted, end, rate));
    d_examined = d_counted;
    d_outage_bits = d_outage_errors = 0;
    d_reading.locked = false;
    d_reading.lock_losses++;
    return true;
}

// Looks for the next window among the sent bits. False if it has to wait for more of them.
bool bit_comparator::acquire(int64_t length, bool sent_ended)
{
    if (const auto delay = search(length)) {
        lock(*delay, length);
        return true;
    }
    // Waiting on past a full backlog would deadlock a source that feeds both inputs.
    const bool searched_all = d_sent.end() >= d_examined - d_reading.delay + d_max_delay + length;
    if (!searched_all && !sent_ended && received_room() > 0)
        return false;
    d_examined += length;
    count_until(std::max(d_counted, d_examined - 4 * WINDOW));
    return true;
}

std::optional<int64_t> bit_comparator::search(int64_t length) const
{
    if (length < SHORTEST_WINDOW)
        return std::nullopt;
    const int64_t expected = d_examined - d_reading.delay;
    const int64_t first = std::max(d_sent.begin, expected - d_max_delay);
    const int64_t last = std::min(d_sent.end() - length, expected + d_max_delay);
    if (last < first)
        return std::nullopt;

    // Allow 11 standard deviations under chance, as a quarter of a full window is.
    int64_t fewest = std::max<int64_t>(0, length / 2 - std::lround(5.65 * std::sqrt(length))) + 1;
    std::optional<int64_t> best;
    // A rolling comparison of the first 64 bits rejects 98% of the places at once.
    uint64_t wanted = 0, candidate = 0;
    for (int bit = 0; bit < 64; bit++) {
        wanted = wanted << 1 | *d_received.at(d_examined + bit);
        candidate = bit < 63 ? candidate << 1 | *d_sent.at(first + bit) : candidate;
    }
    for (int64_t place = first; place <= last; place++) {
        candidate = candidate << 1 | *d_sent.at(place + 63);
        if (__builtin_popcountll(candidate ^ wanted) > 23)
            continue;
        const int64_t delay = d_examined - place;
        const int64_t count = mismatches(d_examined, d_examined + length, delay);
        const bool nearer =
            best && std::abs(delay - d_reading.delay) < std::abs(*best - d_reading.delay);
        if ((count < fewest || (count == fewest && nearer)) &&
            agrees(d_examined, d_examined + length, delay)) {
            fewest = count;
            best = delay;
        }
    }
    return best;
}

void bit_comparator::lock(int64_t delay, int64_t length)
{
    const int64_t end = d_examined + length;
    if (d_was_locked && delay == d_reading.delay) {
        // Nothing slipped, so the outage was a run of true errors.
        d_reading.unlocked_bits -= d_outage_bits;
        d_reading.bits += d_outage_bits;
        d_reading.errors += d_outage_errors;
    } else {
        const int64_t earliest = std::max(d_counted, d_sent.begin + delay);
        const double rate = double(mismatches(end - length / 2, end, delay)) / double(length / 2);
        d_reading.delay = delay;
        // At the very start there is no slip to blame, so early errors are errors.
        const bool opening = !d_was_locked && agrees(earliest, end, delay) &&
                             agrees(earliest, std::min(end, earliest + SHORTEST_WINDOW), delay);
        const int64_t start = opening ? earliest : edge_of_agreement(end, earliest, rate);
        d_reading.unlocked_bits += start - d_counted;
        d_counted = start;
    }
    d_reading.locked = d_was_locked = true;
    d_examined = end;
    count_until(std::max(d_counted, end - length / 2));
}

int64_t bit_comparator::mismatches(int64_t from, int64_t to, int64_t delay) const
{
    const uint8_t *received = d_received.at(from), *sent = d_sent.at(from - delay);
    uint32_t count = 0;
    for (int64_t i = 0; i < to - from; i++)
        count += received[i] ^ sent[i];
    return count;
}

// At most half the mismatches of unrelated streams with the same shares of ones. A fixed
// threshold would let a dead receiver's zeros match sparse data.
bool bit_comparator::agrees(int64_t from, int64_t to, int64_t delay) const
{
    const int64_t length = to - from, count = mismatches(from, to, delay);
    if (4 * count > length)
        return false;
    const auto ones = [&](const uint8_t* bits) { return std::accumulate(bits, bits + length, 0); };
    const int64_t received = ones(d_received.at(from)), sent = ones(d_sent.at(from - delay));
    // Constant data tells nothing of the delay, so it can keep a lock but not lose one.
    if (d_reading.locked && (sent == 0 || sent == length))
        return true;
    return 2 * count * length <= received * (length - sent) + sent * (length - received);
}

// The likeliest index, from `from` toward `limit`, where agreement gives way to chance.
int64_t bit_comparator::edge_of_agreement(int64_t from, int64_t limit, double error_rate) const
{
    const double rate = std::clamp(error_rate, 1e-6, 0.25);
    const double gains[2] = {std::log(2 * (1 - rate)), std::log(2 * rate)};
    const int step = limit > from ? 1 : -1;
    double score = 0, best_score = 0;
    int64_t best = from;
    for (int64_t edge = from; edge != limit; edge += step) {
        const int64_t index = step > 0 ? edge : edge - 1;
        score += gains[mismatches(index, index + 1, d_reading.delay)];
        if (score > best_score) {
            best_score = score;
            best = edge + step;
        }
    }
    return best;
}

void bit_comparator::count_until(int64_t index)
{
    const int64_t delay = d_reading.delay, length = index - d_counted;
    if (d_reading.locked) {
        d_reading.bits += length;
        d_reading.errors += mismatches(d_counted, index, delay);
    } else {
        d_reading.unlocked_bits += length;
        if (d_was_locked && index - delay <= d_sent.end()) {
            d_outage_bits += length;
            d_outage_errors += mismatches(d_counted, index, delay);
        }
    }
    d_counted = index;
}

} // namespace gr::advdefense

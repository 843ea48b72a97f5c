#include <gnuradio/advdefense/batch_viterbi.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>
#include <string>

namespace gr::advdefense
{
namespace
{

// A metric byte holds the Hamming distance above two bits that name the branch, so one minimum
// both compares paths and selects the survivor.
constexpr int BRANCH_BITS = 2;
constexpr uint8_t BRANCH_MASK = (1 << BRANCH_BITS) - 1;
constexpr int MAX_DISTANCE = 255 >> BRANCH_BITS;
constexpr int STATES_PER_BYTE = 8 / BRANCH_BITS; // of stored survivors
constexpr int MAX_STATES = 256, MAX_OUTPUTS = 4;

template <int lanes> struct vector_of {
    typedef uint8_t bytes __attribute__((vector_size(lanes)));
};

} // namespace

struct viterbi_kernel {
    const batch_viterbi& code;
    const uint8_t* coded;
    uint8_t* decoded;
    size_t blocks, steps;

    // Fills survivors[step][state / 4][lane] from planes[coded bit][lane].
    template <int lanes, int inputs>
    [[gnu::always_inline]] void forward(const uint8_t* planes, uint8_t* survivors) const
    {
        using bytes = typename vector_of<lanes>::bytes;
        constexpr int branches = 1 << inputs;
        const int states = code.d_states, outputs = code.d_outputs;
        const auto* const entering = code.d_entering.data();

        bytes metrics[2][MAX_STATES], costs[1 << MAX_OUTPUTS][branches];
        bytes *before = metrics[0], *after = metrics[1];
        std::memset(before, code.d_unreached << BRANCH_BITS, states * lanes);
        before[0] = bytes{};

        for (size_t step = 0; step < steps; step++, planes += outputs * lanes) {
            for (int word = 0; word < 1 << outputs; word++) {
                bytes distance{}, plane;
                for (int bit = 0; bit < outputs; bit++) {
                    std::memcpy(&plane, planes + bit * lanes, lanes);
                    const uint8_t expected = word >> (outputs - 1 - bit) & 1;
                    distance += plane ^ expected;
                }
                for (int branch = 0; branch < branches; branch++)
                    costs[word][branch] = distance << BRANCH_BITS | uint8_t(branch);
            }
            for (int first = 0; first < states; first += STATES_PER_BYTE, survivors += lanes) {
                bytes chosen{};
#pragma GCC unroll 4
                for (int offset = STATES_PER_BYTE - 1; offset >= 0; offset--) {
                    const size_t state = first + offset;
                    bytes best = ~bytes{};
#pragma GCC unroll 4
                    for (int branch = 0; branch < branches; branch++) {
                        const auto& edge = entering[state * branches + branch];
                        const bytes path = before[edge.from] + costs[edge.output][branch];
                        best = path < best ? path : best;
                    }
                    chosen = chosen << BRANCH_BITS | (best & BRANCH_MASK);
                    after[state] = best & uint8_t(~BRANCH_MASK);
                }
                std::memcpy(survivors, &chosen, lanes);
            }
            if ((step + 1) % code.d_steps_between_rescaling == 0) {
                bytes least = after[0];
                for (int state = 1; state < states; state++)
                    least = after[state] < least ? after[state] : least;
                for (int state = 0; state < states; state++)
                    after[state] -= least;
            }
            std::swap(before, after);
        }
    }

    // All lanes step back together, so that their chains of dependent loads overlap.
    template <int lanes, int inputs>
    [[gnu::always_inline]] void trace_back(const uint8_t* survivors, uint8_t* bits, int used) const
    {
        const auto* const entering = code.d_entering.data();
        const size_t stride = code.d_states / STATES_PER_BYTE * lanes, length = steps * inputs;
        std::array<unsigned, lanes> states{};
        for (size_t step = steps; step-- > 0;) {
            const uint8_t* const row = survivors + step * stride;
            for (int lane = 0; lane < used; lane++) {
                const unsigned state = states[lane];
                const unsigned chosen = row[state / STATES_PER_BYTE * lanes + lane];
                const unsigned shift = state % STATES_PER_BYTE * BRANCH_BITS;
                const auto& edge = entering[state << inputs | (chosen >> shift & BRANCH_MASK)];
                for (int bit = 0; bit < inputs; bit++)
                    bits[lane * length + step * inputs + bit] =
                        edge.input >> (inputs - 1 - bit) & 1;
                states[lane] = edge.from;
            }
        }
    }

    template <int lanes, int inputs> [[gnu::always_inline]] void run() const
    {
        const size_t length = steps * code.d_outputs;
        std::vector<uint8_t> planes(length * lanes);
        std::vector<uint8_t> survivors(steps * code.d_states / STATES_PER_BYTE * lanes);
        for (size_t first = 0; first < blocks; first += lanes) {
            const int used = std::min<size_t>(lanes, blocks - first);
            const uint8_t* source = coded + first * length;
            uint8_t* const target = planes.data();
            for (int lane = 0; lane < used; lane++)
                for (size_t bit = 0; bit < length; bit++)
                    target[bit * lanes + lane] = *source++ & 1;
            forward<lanes, inputs>(planes.data(), survivors.data());
            trace_back<lanes, inputs>(survivors.data(), decoded + first * steps * inputs, used);
        }
    }

    template <int lanes> [[gnu::always_inline]] void run() const
    {
        code.d_inputs == 1 ? run<lanes, 1>() : run<lanes, 2>();
    }

    // Each width has its own function, since a compiler may turn a vector that is wider than the
    // target's registers into scalar code.
    void run_16() const { run<16>(); }
#if defined(__x86_64__)
    [[gnu::target("avx2")]] void run_32() const { run<32>(); }
    [[gnu::target("avx512bw")]] void run_64() const { run<64>(); }
#endif
};

batch_viterbi::batch_viterbi(int inputs, int outputs, const std::vector<int>& next_state,
                             const std::vector<int>& output_word)
    : d_inputs(inputs), d_outputs(outputs)
{
    if (inputs < 1 || inputs > BRANCH_BITS || outputs < 1 || outputs > MAX_OUTPUTS)
        throw std::invalid_argument("expected a code of 1 or 2 inputs and 1 to 4 outputs");
    const size_t states = next_state.size() >> inputs, branches = 1 << inputs;
    if (!states || states > MAX_STATES || states % STATES_PER_BYTE ||
        next_state.size() != states * branches || output_word.size() != next_state.size())
        throw std::invalid_argument("expected two tables for 4 to 256 states, a multiple of 4");
    d_states = states;

    d_entering.resize(next_state.size());
    std::vector<size_t> filled(states);
    for (size_t edge = 0; edge < next_state.size(); edge++) {
        const size_t to = next_state[edge], word = output_word[edge];
        if (to >= states || word >> outputs)
            throw std::invalid_argument("the trellis names a state or word that does not exist");
        if (filled[to] == branches)
            throw std::invalid_argument("expected as many branches into each state as out of it");
        d_entering[to * branches + filled[to]++] = {uint8_t(edge / branches),
                                                    uint8_t(edge % branches), uint8_t(word)};
    }

    // Metrics then lie within d_unreached of each other, and grow by at most `outputs` a step.
    const int memory = steps_to_reach_every_state();
    d_unreached = memory * outputs + 1;
    d_steps_between_rescaling = (MAX_DISTANCE - d_unreached) / outputs;
    if (d_steps_between_rescaling < memory)
        throw std::invalid_argument("the code's memory is too long for 6-bit path metrics");
}

// From whichever state a path starts.
int batch_viterbi::steps_to_reach_every_state() const
{
    int longest = 0;
    for (int start = 0; start < d_states; start++) {
        std::vector<bool> reached(d_states);
        reached[start] = true;
        int steps = 0;
        for (; steps < MAX_DISTANCE && std::count(reached.begin(), reached.end(), false); steps++) {
            std::vector<bool> next(d_states);
            for (size_t edge = 0; edge < d_entering.size(); edge++)
                if (reached[d_entering[edge].from])
                    next[edge >> d_inputs] = true;
            reached = next;
        }
        longest = std::max(longest, steps);
    }
    return longest;
}

int batch_viterbi::widest_lanes()
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512bw"))
        return 64;
    if (__builtin_cpu_supports("avx2"))
        return 32;
#endif
    return 16;
}

void batch_viterbi::decode(const uint8_t* coded, uint8_t* decoded, size_t blocks, size_t steps,
                           int lanes) const
{
    const viterbi_kernel kernel{*this, coded, decoded, blocks, steps};
    if (lanes == 16)
        return kernel.run_16();
#if defined(__x86_64__)
    if (lanes == 32 && widest_lanes() >= 32)
        return kernel.run_32();
    if (lanes == 64 && widest_lanes() >= 64)
        return kernel.run_64();
#endif
    throw std::invalid_argument("this CPU cannot decode in " + std::to_string(lanes) + " lanes");
}

} // namespace gr::advdefense

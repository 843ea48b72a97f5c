#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace gr::advdefense
{

// A hard-decision Viterbi decoder for many blocks at once: each byte of a vector register works
// on its own block. Blocks start and end in state 0. Of equal paths it keeps the one from the
// lowest state. Knows no scheduler, and one instance may serve several threads.
class batch_viterbi
{
public:
    // Both tables are indexed [state << inputs | input word], as in gr::trellis::fsm. A word's
    // first bit is its highest. Takes up to 256 states, 2 inputs and 4 outputs.
    batch_viterbi(int inputs, int outputs, const std::vector<int>& next_state,
                  const std::vector<int>& output_word);

    int inputs() const { return d_inputs; }
    int outputs() const { return d_outputs; }

    // The most blocks that this CPU decodes in one pass: 16, 32 or 64.
    static int widest_lanes();

    // From blocks x (steps * outputs) bits, one a byte, to blocks x (steps * inputs).
    void decode(const uint8_t* coded, uint8_t* decoded, size_t blocks, size_t steps,
                int lanes = widest_lanes()) const;

private:
    struct branch {
        uint8_t from, input, output;
    };
    friend struct viterbi_kernel;

    int steps_to_reach_every_state() const;

    int d_inputs, d_outputs, d_states;
    std::vector<branch> d_entering; // [state << inputs | branch]
    int d_unreached;                // a start metric that no real path can lose to
    int d_steps_between_rescaling;
};

} // namespace gr::advdefense

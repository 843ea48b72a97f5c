#pragma once

#include <gnuradio/advdefense/symbol_defense.h>

#include <array>
#include <map>

namespace gr::advdefense
{

// Moves each symbol to a random point of a denser constellation, within its own decision region.
// The air then carries true PAM4 or QAM, and the receiver decides as before.
class mimic : public symbol_defense
{
public:
    // `decoy` is "PAM4", "QAM16" or "QAM64", or empty for the nearest to each modulation.
    mimic(double sps, double rolloff, const std::string& decoy = "");

    std::string check(const std::string& modulation, const budget& size) const override;
    void open(const std::string& modulation, const budget& size) override;

private:
    void take(const run& symbols) override;
    // Moves the symbols that lie on the points of `frame`'s shape, and have no move yet.
    void find_moves(const run& frame, const sample* heard, sample* sent, sample* moves);
    void learn_span(const run& symbols, const sample* sent);
    pulse_bank pulse_of(double rolloff, double span) const;
    uint8_t random_byte();

    const std::string d_decoy;
    std::vector<std::vector<std::vector<sample>>> d_moves; // [shape][point][choice]
    std::optional<run> d_previous;
    std::vector<sample> d_recent; // the symbols of an unbroken signal, until its span is known
    std::optional<double> d_span; // of the modulator's pulse, in symbols
    std::map<double, pulse_bank> d_pulses; // by roll-off
    std::array<uint8_t, 1 << 14> d_random;
    size_t d_random_used = d_random.size();
};

} // namespace gr::advdefense

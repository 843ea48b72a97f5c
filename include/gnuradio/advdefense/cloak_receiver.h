#pragma once

#include <gnuradio/advdefense/cloak_geometry.h>
#include <gnuradio/advdefense/kernels.h>
#include <gnuradio/advdefense/key.h>

#include <cmath>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

namespace gr::advdefense
{

// Turns a radio's samples back into what went into a cloak. It knows nothing of the scheduler or
// the time.
class cloak_receiver
{
public:
    // Zeros in place of lost frames, or one frame's samples.
    struct piece {
        int64_t zeros = 0;
        std::vector<sample> samples;
        std::optional<int> station;                 // where a burst, or what we hear of it, starts
        std::vector<std::pair<int, float>> snrs_db; // each from a sample on
    };

    struct tally {
        int64_t frames = 0;   // that opened
        int64_t lost = 0;     // that were sent while we listened and did not open
        int64_t rejected = 0; // that were found but too weak or damaged to open
        int64_t replayed = 0; // that were no later than one of their sender's that had opened
        // Those that senders had made before we listened, unless one has made too many to tell.
        std::optional<int64_t> earlier = 0;
        bool is_in_burst = false; // the last frame was not the end of one
        bool is_overdue = false;  // and the next is missing, so more may have been lost
        bool is_real = false;     // the last frame's input had no Q
        float snr_db = NAN;       // of the last frame
    };

    // It drops the frames of `station`, unless that is 0.
    cloak_receiver(const secret& key, double bandwidth, int station);
    ~cloak_receiver();

    const cloak_geometry& geometry() const { return d_geometry; }
    tally counts() const;
    // The caller takes pieces from the front.
    std::deque<piece>& output() { return d_output; }

    // Throws std::invalid_argument for a sample that is not finite.
    void push(const sample* input, int count);
    // Gives zeros for the frames of an open burst that are overdue, and stops waiting for them.
    void give_up();
    // The input has ended.
    void finish();
    // The next input does not follow on from the last. What it knows of senders stays.
    void restart();

private:
    struct parts;

    int64_t frames_passed(double place) const;
    void give_zeros(int64_t frames);

    const cloak_geometry d_geometry;
    const int d_station;
    const std::unique_ptr<parts> d_parts;
    tally d_counts;
    std::deque<piece> d_output;
    double d_accounted = 0; // the place up to which the air has become output
    int64_t d_given_up = 0; // frames since the last that opened
};

} // namespace gr::advdefense

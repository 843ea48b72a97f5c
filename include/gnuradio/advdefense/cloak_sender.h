#pragma once

#include <gnuradio/advdefense/cloak_geometry.h>
#include <gnuradio/advdefense/kernels.h>
#include <gnuradio/advdefense/key.h>

#include <functional>
#include <memory>
#include <vector>

namespace gr::advdefense
{

// Turns a stream of samples into cloaked frames. It knows nothing of the scheduler or the time.
// Input that it cannot carry throws std::invalid_argument.
class cloak_sender
{
public:
    struct frame {
        const std::vector<sample>& samples; // at unit power
        bool starts_burst, ends_burst;
    };
    using handler = std::function<void(const frame&)>;

    // `station` is from 1 to 255, or 0 for none. `is_real` tells the receiver to drop Q.
    cloak_sender(const secret& key, double bandwidth, int station, bool is_real, handler send);
    ~cloak_sender();

    const cloak_geometry& geometry() const { return d_geometry; }
    // How many samples wait for their frame.
    int held() const { return d_held; }
    bool is_in_burst() const { return d_is_in_burst; }

    // A frame leaves once the sample after its own has come, since it may have to end the burst.
    void push(const sample* input, int count);
    void push_silence(int count);
    // Sends what is held, with silence up to the frame's end. The receiver gives that silence too.
    void pad(bool ends_burst);
    // Sends what is held and nothing more, so that the stream can go on where it was.
    void cut(bool ends_burst);
    // Sends a frame that carries no samples. What is held stays so.
    void fill(bool ends_burst = false);
    // Ends the stream.
    void finish();
    // Drops what is held. The frames' numbers go on, so that a receiver can count what it missed.
    void restart();

private:
    class sealer;

    void send(const sample* input, int new_samples, bool ends_burst);

    const cloak_geometry d_geometry;
    const std::unique_ptr<sealer> d_sealer;
    const handler d_send;
    std::vector<sample> d_input; // a frame's worth that has been sent, and then what is held
    int d_held = 0;
    bool d_is_in_burst = false;
};

// Returns `station`, or throws std::invalid_argument.
int checked_station(int station);

} // namespace gr::advdefense

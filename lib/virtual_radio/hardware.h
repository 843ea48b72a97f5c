#pragma once

#include <SoapySDR/Types.hpp>

#include <array>
#include <cstdint>
#include <optional>

namespace gr::advdefense::virtual_radio
{

// What a kind of radio can do, and how its driver behaves. Pairs are by Soapy's direction: the
// sender's value, and then the receiver's.
struct model {
    template <class Value> using by_direction = std::array<Value, 2>;

    std::string hardware_key;
    SoapySDR::Range band, rates, filter; // Hz
    double first_filter;                 // Hz, until it is set
    by_direction<SoapySDR::Range> gains; // dB
    by_direction<std::vector<std::string>> antennas;
    by_direction<int64_t> queue; // samples
    int packet;                  // samples; one that is not full waits, unless it ends a burst
    double latency;              // seconds from a write to the air, when the queue is empty

    bool has_mixer = true;           // a digital one, "BB", behind the oscillator, "RF"
    bool mirrors_mixer = false;      // a receiver listens at RF - BB
    bool has_time = true;            // timestamps, and timed bursts
    bool has_reference_input = true; // with a sensor for its lock
    bool reports_underruns = true, reports_overflows = true;
    bool pads_bursts = false;   // to a whole packet
    bool tunes_as_lime = false; // see device::setFrequency
};

// A model, and the device arguments that adjust it. docs/radios.md lists them.
struct hardware : model {
    explicit hardware(const SoapySDR::Kwargs& arguments);

    std::string air, serial;
    by_direction<double> clock_error; // as a fraction
    double loss_db, noise_db, leak_db;
    double doppler;                     // Hz, or 0 for no fading
    std::optional<double> master_clock; // Hz; rates are then whole fractions of it
    bool has_reference;
    double lifetime;        // seconds of streaming, after which its cable is pulled
    double overflow_period; // seconds after which a receiver is made to overflow, each time
    uint64_t seed;
};

} // namespace gr::advdefense::virtual_radio

#include "hardware.h"

#include <spdlog/fmt/fmt.h>

#include <cmath>
#include <random>
#include <set>
#include <sstream>

namespace gr::advdefense::virtual_radio
{

namespace
{

constexpr int64_t LONG_QUEUE = 3 << 17; // samples; the flush of a USRP must outlast it

// A B200's ranges, with queues that forgive a busy machine.
model forgiving()
{
    return {"advdefense-virtual",
            {50e6, 6e9},
            {1e4, 61.44e6},
            {200e3, 56e6},
            56e6,
            {{{0, 89.75, 0.25}, {0, 76, 1}}},
            {{{"TX/RX"}, {"RX2", "TX/RX"}}},
            {LONG_QUEUE, 1 << 22},
            1,
            0.05};
}

// After UHD's ad9361_ctrl.hpp and b200_impl.hpp, and SoapyUHD's SoapyUHDDevice.cpp.
model b200()
{
    model radio = forgiving();
    radio.hardware_key = "B200";
    radio.queue = {16 * 2040, 16 * 2040};
    radio.latency = 0.005;
    radio.mirrors_mixer = true;
    return radio;
}

// After LimeSuite's SoapyLMS7, Streamer.cpp and LimeSDR_mini.cpp.
model lime()
{
    model radio{"LimeSDR-Mini",
                {30e6, 3.8e9},
                {1e5, 30.72e6},
                {1.4e6, 130e6},
                1.4e6,
                {{{-12, 64, 1}, {-12, 61, 1}}},
                {{{"BAND1", "BAND2", "NONE"}, {"LNAH", "LNAW", "NONE"}}},
                {1 << 22, 1 << 22},
                1020,
                0.005};
    radio.has_reference_input = radio.reports_overflows = false;
    radio.tunes_as_lime = true;
    return radio;
}

// After SoapyPlutoSDR. Its buffers are of 4,096 samples in older releases, and libiio queues four.
model pluto()
{
    model radio{"ADALM-PLUTO",
                {70e6, 6e9},
                {65105, 61.44e6},
                {200e3, 10e6},
                10e6,
                {{{0, 89, 1}, {0, 73, 1}}},
                {{{"A"}, {"A_BALANCED"}}},
                {4 * 4096, 4 * 32768},
                4096,
                0.005};
    radio.has_mixer = radio.has_time = radio.has_reference_input = false;
    radio.reports_underruns = radio.reports_overflows = false;
    radio.pads_bursts = true;
    return radio;
}

// Hands out each argument once, so that those that are left over can be refused.
class reader
{
public:
    explicit reader(const SoapySDR::Kwargs& arguments) : d_left(arguments) {}

    std::string text(const std::string& key, const std::string& fallback)
    {
        d_known.insert(key);
        const auto given = d_left.extract(key);
        return given ? given.mapped() : fallback;
    }

    std::optional<double> number(const std::string& key, double least, double most)
    {
        const bool is_given = d_left.count(key);
        const std::string given = text(key, "");
        if (!is_given)
            return std::nullopt;
        std::istringstream stream(given);
        stream.imbue(std::locale::classic());
        double value;
        if (!(stream >> value) || !stream.eof() || value < least || value > most)
            throw std::invalid_argument(fmt::format(
                "{} must be a number from {:g} to {:g}, got '{}'", key, least, most, given));
        return value;
    }

    void refuse_the_rest()
    {
        for (const char* drivers_own : {"driver", "type", "label", ""})
            d_left.erase(drivers_own);
        std::string known;
        for (const auto& key : d_known)
            known += (known.empty() ? "" : ", ") + key;
        if (!d_left.empty())
            throw std::invalid_argument(
                fmt::format("the virtual radio has no argument '{}'; it takes {}",
                            d_left.begin()->first, known));
    }

private:
    SoapySDR::Kwargs d_left;
    std::set<std::string> d_known;
};

model model_named(const std::string& name)
{
    const std::map<std::string, model (*)()> models = {
        {"", forgiving}, {"b200", b200}, {"lime", lime}, {"pluto", pluto}};
    if (!models.count(name))
        throw std::invalid_argument("model must be b200, lime or pluto, got '" + name + "'");
    return models.at(name)();
}

} // namespace

hardware::hardware(const SoapySDR::Kwargs& arguments)
{
    reader given(arguments);
    static_cast<model&>(*this) = model_named(given.text("model", ""));
    // UHD takes every receiver's mixer to turn as a USRP's does.
    mirrors_mixer |= arguments.count("type") && arguments.at("type") == "soapy";
    air = given.text("air", "default");
    serial = given.text("serial", "");
    const auto ppm = given.number("ppm", -1000, 1000);
    clock_error = {1e-6 * ppm.value_or(1), 1e-6 * ppm.value_or(0)};
    loss_db = given.number("loss", -100, 200).value_or(10);
    noise_db = given.number("noise", -200, 0).value_or(-52);
    leak_db = given.number("leak", -200, 0).value_or(-55);
    doppler = given.number("fading", 0, 1e4).value_or(0);
    master_clock = given.number("master_clock_rate", 1e6, 61.44e6);
    has_reference = given.number("reference", 0, 1).value_or(1);
    lifetime = given.number("unplug", 0, 1e9).value_or(INFINITY);
    overflow_period = given.number("overflow", 0.01, 1e9).value_or(INFINITY);
    seed = given.number("seed", 0, 1e15).value_or(std::random_device()());
    latency = given.number("latency", 0.005, 0.5).value_or(latency);
    if (const auto samples = given.number("queue", 4096, std::max(LONG_QUEUE, queue[0])))
        queue.fill(*samples);
    given.refuse_the_rest();
}

} // namespace gr::advdefense::virtual_radio

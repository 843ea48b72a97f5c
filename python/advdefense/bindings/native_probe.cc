#include <gnuradio/advdefense/ber_probe.h>
#include <gnuradio/advdefense/error_tally.h>

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace py = pybind11;
using namespace gr::advdefense;
using namespace py::literals;

namespace
{

template <auto field> auto reading_of()
{
    return [](const ber_probe& probe) { return std::invoke(field, probe.reading()); };
}

} // namespace

PYBIND11_MODULE(native_probe, module)
{
    py::module_::import("gnuradio.gr");

    module.def(
        "error_interval",
        [](const std::vector<double>& errors, uint64_t bits) {
            error_tally tally;
            for (const double each : errors)
                tally.add(bits, each);
            return tally.interval();
        },
        "The 95% interval of a BER, from the errors in each stretch of that many bits.");

    py::class_<ber_probe, gr::block, gr::basic_block, std::shared_ptr<ber_probe>>(
        module, "ber_probe",
        "Counts bit errors between port 0 (sent) and port 1 (received), one bit a byte.\n\n"
        "Parameters:\n"
        "    max_delay: the bits, either way, within which it looks for the delay between them.\n"
        "    report_every: the bits between two messages on the port `ber`.")
        .def(py::init([](int64_t max_delay, uint64_t report_every) {
                 return gnuradio::make_block_sptr<ber_probe>(max_delay, report_every);
             }),
             "max_delay"_a = 1 << 18, "report_every"_a = 10000)
        .def("locked", reading_of<&ber_reading::locked>())
        .def("bits", reading_of<&ber_reading::bits>())
        .def("errors", reading_of<&ber_reading::errors>())
        .def("ber", reading_of<&ber_reading::ber>(),
             "The error rate, with half an error for each skipped bit; 0.5 while unlocked.")
        .def("confidence_interval", reading_of<&ber_reading::interval>(),
             "The 95% interval of ber(), which allows for bursts.")
        .def("delay", reading_of<&ber_reading::delay>(), "Received index minus sent index.")
        .def("skipped_bits", reading_of<&ber_reading::skipped_bits>(),
             "Sent bits that were passed over, because nothing received matched them.")
        .def("unlocked_bits", reading_of<&ber_reading::unlocked_bits>())
        .def("lock_losses", reading_of<&ber_reading::lock_losses>())
        .def("reset", &ber_probe::reset, "Count afresh, and keep the lock.");
}

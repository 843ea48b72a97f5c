#include <gnuradio/advdefense/pad_end.h>

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace py = pybind11;
using namespace gr::advdefense;
using namespace py::literals;

namespace
{

// A reference that a scheduler thread, which does not hold the GIL, may be the last to drop.
std::shared_ptr<void> share(py::object object)
{
    return {object.release().ptr(), [](PyObject* pointer) {
                if (!Py_IsInitialized())
                    return;
                py::gil_scoped_acquire gil;
                Py_DECREF(pointer);
            }};
}

template <typename T> using array = py::array_t<T, py::array::c_style | py::array::forcecast>;

// One message a window. Built in Python, they would take longer than classifying does.
void publish_verdicts(gr::basic_block& block, const std::string& port,
                      const std::vector<std::string>& names, const array<int64_t>& labels,
                      const array<float>& probabilities, const array<uint64_t>& offsets,
                      const std::map<std::string, array<bool>>& flags)
{
    const auto port_id = pmt::mp(port);
    if (pmt::is_null(block.message_subscribers(port_id)))
        return;
    const auto label_key = pmt::mp("label"), offset_key = pmt::mp("offset");
    const auto probabilities_key = pmt::mp("probabilities");
    for (py::ssize_t row = 0; row < labels.size(); row++) {
        auto message = pmt::make_dict();
        for (const auto& [key, values] : flags)
            message = pmt::acons(pmt::mp(key), pmt::from_bool(values.at(row)), message);
        const auto vector = pmt::init_f32vector(probabilities.shape(1), probabilities.data(row));
        message = pmt::acons(probabilities_key, vector, message);
        message = pmt::acons(offset_key, pmt::from_uint64(offsets.at(row)), message);
        message = pmt::acons(label_key, pmt::mp(names.at(labels.at(row))), message);
        block.message_port_pub(port_id, message);
    }
}

} // namespace

PYBIND11_MODULE(native_blocks, module)
{
    py::module_::import("gnuradio.gr");

    py::class_<pad_end, gr::block, gr::basic_block, std::shared_ptr<pad_end>>(module, "pad_end")
        .def(py::init([](int padding, py::object companion) {
                 return gnuradio::make_block_sptr<pad_end>(padding, share(std::move(companion)));
             }),
             "padding"_a, "companion"_a = py::none());
    module.attr("END_TAG") = pad_end::TAG;

    module.def("publish_verdicts", &publish_verdicts);
}

#include <gnuradio/advdefense/generator_burst.h>

#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace py = pybind11;
using namespace gr::advdefense;
using sample = generator_burst::sample;

namespace
{

template <typename T> using array = py::array_t<T, py::array::c_style | py::array::forcecast>;

std::vector<float> flatten(const array<float>& values)
{
    return {values.data(), values.data() + values.size()};
}

py::array to_array(const std::vector<sample>& samples)
{
    return array<sample>(samples.size(), samples.data());
}

std::shared_ptr<generator_design>
make_design(int sps, bool is_fsk, int context, const array<float>& receive_taps,
            const array<float>& pulses, const std::vector<array<float>>& matrices,
            const std::vector<array<float>>& biases, const std::array<float, 4>& limits)
{
    generator_design design{
        sps, is_fsk, context, flatten(receive_taps), int(pulses.shape(0)), flatten(pulses),
        {},  {},     limits};
    for (size_t layer = 0; layer < matrices.size(); layer++) {
        if (biases.at(layer).size() % 4)
            throw std::invalid_argument("the generator's layer widths must be multiples of 4");
        design.matrices.push_back(flatten(matrices[layer]));
        design.biases.push_back(flatten(biases[layer]));
    }
    return std::make_shared<generator_design>(std::move(design));
}

} // namespace

PYBIND11_MODULE(native_generator, module)
{
    py::class_<generator_design, std::shared_ptr<generator_design>>(module, "Design")
        .def(py::init(&make_design));

    py::class_<generator_burst>(module, "Burst")
        .def(py::init<std::shared_ptr<generator_design>, float>())
        .def("push",
             [](generator_burst& burst, const array<sample>& samples) {
                 std::vector<sample> output;
                 {
                     py::gil_scoped_release release;
                     output = burst.push(samples.data(), samples.size());
                 }
                 return to_array(output);
             })
        .def("finish", [](generator_burst& burst) { return to_array(burst.finish()); });
}

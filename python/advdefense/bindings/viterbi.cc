#include <gnuradio/advdefense/batch_slicer.h>
#include <gnuradio/advdefense/batch_viterbi.h>

#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace py = pybind11;
using namespace gr::advdefense;
using namespace py::literals;

namespace
{

template <typename T> using array = py::array_t<T, py::array::c_style | py::array::forcecast>;

array<uint8_t> decode(const batch_viterbi& decoder, const array<uint8_t>& coded, int lanes)
{
    if (coded.ndim() != 2 || coded.shape(1) % decoder.outputs())
        throw py::value_error("expected coded bits (blocks, a multiple of " +
                              std::to_string(decoder.outputs()) + ")");
    const py::ssize_t blocks = coded.shape(0), steps = coded.shape(1) / decoder.outputs();
    array<uint8_t> decoded({blocks, steps * decoder.inputs()});
    {
        py::gil_scoped_release unlocked;
        decoder.decode(coded.data(), decoded.mutable_data(), blocks, steps, lanes);
    }
    return decoded;
}

array<uint8_t> slice(const array<std::complex<float>>& symbols,
                     const std::vector<std::complex<float>>& points)
{
    if (symbols.ndim() < 1)
        throw py::value_error("expected an array of symbols");
    std::vector<py::ssize_t> shape(symbols.shape(), symbols.shape() + symbols.ndim());
    shape.back() *= bits_per_point(points);
    array<uint8_t> bits(shape);
    {
        py::gil_scoped_release unlocked;
        slice_to_bits(symbols.data(), symbols.size(), points, bits.mutable_data());
    }
    return bits;
}

} // namespace

PYBIND11_MODULE(viterbi, module)
{
    py::class_<batch_viterbi>(module, "batch_viterbi")
        .def(py::init<int, int, const std::vector<int>&, const std::vector<int>&>(), "inputs"_a,
             "outputs"_a, "next_state"_a, "output_word"_a)
        .def("decode", &decode, "coded"_a, "lanes"_a = batch_viterbi::widest_lanes(),
             "Coded bits (blocks, n) to each block's bits, its tail included.");
    module.attr("WIDEST_LANES") = batch_viterbi::widest_lanes();
    module.def("slice_to_bits", &slice, "symbols"_a, "points"_a,
               "Symbols (..., n) to the bits of the nearest points, (..., n * bits a point).");
}

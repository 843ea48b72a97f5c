#include <gnuradio/advdefense/kernels.h>

#if defined(__x86_64__) && defined(__linux__) && !defined(__clang__)
#define MULTIVERSION __attribute__((target_clones("avx512f", "arch=haswell", "default")))
#else
#define MULTIVERSION
#endif

namespace gr::advdefense::kernels
{

namespace
{
constexpr int WIDTH = 16;
// The compiler splits this into as many registers as the instruction set needs.
typedef float vector __attribute__((vector_size(WIDTH * 4), aligned(4), may_alias));
static_assert(LANES == 2 * WIDTH);
} // namespace

MULTIVERSION void dense(const float* input, const float* matrix, const float* bias, int inputs,
                        int outputs, bool relu, float* output)
{
    const vector* in = reinterpret_cast<const vector*>(input);
    vector* out = reinterpret_cast<vector*>(output);
    for (int first = 0; first < outputs; first += 4) {
        vector sums[4][2];
        for (int o = 0; o < 4; o++)
            sums[o][0] = sums[o][1] = vector{} + bias[first + o];
        for (int i = 0; i < inputs; i++)
            for (int o = 0; o < 4; o++)
                for (int half = 0; half < 2; half++)
                    sums[o][half] += in[2 * i + half] * matrix[i * outputs + first + o];
        for (int o = 0; o < 4; o++)
            for (int half = 0; half < 2; half++)
                out[2 * (first + o) + half] = sums[o][half];
    }
    if (relu)
        for (int i = 0; i < outputs * LANES; i++)
            output[i] = output[i] > 0 ? output[i] : 0;
}

MULTIVERSION void correlate(const std::complex<float>* input, const float* taps, int length,
                            int count, std::complex<float>* output)
{
    for (int first = 0; first < count; first += LANES) {
        vector sums[4] = {};
        for (int k = 0; k < length; k++)
            for (int part = 0; part < 4; part++)
                sums[part] += reinterpret_cast<const vector*>(input + first + k)[part] * taps[k];
        for (int part = 0; part < 4; part++)
            reinterpret_cast<vector*>(output + first)[part] = sums[part];
    }
}

MULTIVERSION void add_pulses(const float* __restrict first, const float* __restrict second,
                             int length, std::complex<float> first_weight,
                             std::complex<float> second_weight, std::complex<float>* output)
{
    auto* __restrict out = reinterpret_cast<float*>(output);
    for (int n = 0; n < 2 * length; n += 2) {
        out[n] += first_weight.real() * first[n] + second_weight.real() * second[n];
        out[n + 1] += first_weight.imag() * first[n + 1] + second_weight.imag() * second[n + 1];
    }
}

MULTIVERSION double energy(const std::complex<float>* samples, int count)
{
    const auto* values = reinterpret_cast<const float*>(samples);
    double sums[WIDTH] = {}, total = 0;
    int n = 0;
    for (; n + WIDTH <= 2 * count; n += WIDTH)
        for (int lane = 0; lane < WIDTH; lane++)
            sums[lane] += double(values[n + lane]) * values[n + lane];
    for (; n < 2 * count; n++)
        total += double(values[n]) * values[n];
    for (double sum : sums)
        total += sum;
    return total;
}

} // namespace gr::advdefense::kernels

#pragma once

#include <complex>

// The generator's inner loops. Each is built for several instruction sets, picked at load time.
namespace gr::advdefense::kernels
{

constexpr int LANES = 32; // symbols that pass through the network together

// output[o][lane] = bias[o] + sum of matrix[i][o] * input[i][lane]. `outputs` is a multiple of 4.
void dense(const float* input, const float* matrix, const float* bias, int inputs, int outputs,
           bool relu, float* output);

// output[n] = sum of taps[k] * input[n + k], for `count` outputs, a multiple of LANES.
void correlate(const std::complex<float>* input, const float* taps, int length, int count,
               std::complex<float>* output);

// output[n] += first_weight * first[n] + second_weight * second[n], with each real tap given
// twice, once for I and once for Q.
void add_pulses(const float* first, const float* second, int length,
                std::complex<float> first_weight, std::complex<float> second_weight,
                std::complex<float>* output);

// The sum of |sample|^2.
double energy(const std::complex<float>* samples, int count);

} // namespace gr::advdefense::kernels

#include <gnuradio/advdefense/batch_slicer.h>

#include <algorithm>
#include <limits>
#include <stdexcept>

namespace gr::advdefense
{
namespace
{

constexpr size_t CHUNK = 512; // symbols; stays in the first-level cache

#if defined(__x86_64__) && defined(__GLIBC__)
[[gnu::target_clones("avx512f", "avx2", "default")]]
#endif
void find_nearest(const float* __restrict real, const float* __restrict imag,
                  const std::complex<float>* points, int count, int* __restrict nearest)
{
    float least[CHUNK];
    std::fill_n(least, CHUNK, std::numeric_limits<float>::infinity());
    std::fill_n(nearest, CHUNK, 0);
    for (int index = 0; index < count; index++) {
        const float x = points[index].real(), y = points[index].imag();
        for (size_t i = 0; i < CHUNK; i++) {
            const float distance = (real[i] - x) * (real[i] - x) + (imag[i] - y) * (imag[i] - y);
            const int closer = -int(distance < least[i]);
            nearest[i] = (index & closer) | (nearest[i] & ~closer);
            least[i] = std::min(least[i], distance);
        }
    }
}

} // namespace

int bits_per_point(const std::vector<std::complex<float>>& points)
{
    for (int width = 1; width <= 8; width++)
        if (points.size() == size_t(1) << width)
            return width;
    throw std::invalid_argument("expected 2, 4, ... or 256 constellation points");
}

void slice_to_bits(const std::complex<float>* symbols, size_t count,
                   const std::vector<std::complex<float>>& points, uint8_t* bits)
{
    const int width = bits_per_point(points);
    float real[CHUNK] = {}, imag[CHUNK] = {};
    int nearest[CHUNK];
    for (size_t first = 0; first < count; first += CHUNK, bits += CHUNK * width) {
        const size_t used = std::min(CHUNK, count - first);
        for (size_t i = 0; i < used; i++) {
            real[i] = symbols[first + i].real();
            imag[i] = symbols[first + i].imag();
        }
        find_nearest(real, imag, points.data(), points.size(), nearest);
        for (int bit = 0; bit < width; bit++)
            for (size_t i = 0; i < used; i++)
                bits[i * width + bit] = nearest[i] >> (width - 1 - bit) & 1;
    }
}

} // namespace gr::advdefense

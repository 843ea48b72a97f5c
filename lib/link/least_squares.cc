#include "least_squares.h"

namespace gr::advdefense
{

least_squares::least_squares(const std::vector<const sample*>& columns,
                             const std::vector<int>& rows)
    : d_rows(rows), d_storage(columns.size())
{
    for (size_t index = 0; index < columns.size(); index++) {
        d_columns.push_back(gather(columns[index], d_storage[index]));
        d_gram.emplace_back();
        for (size_t other = 0; other <= index; other++)
            d_gram.back().push_back(product(index, other));
    }
}

// A filter's columns are the ones two before them, a row further on. Their product then differs
// from an earlier one only at the ends.
std::complex<double> least_squares::product(size_t later, size_t earlier) const
{
    const sample *a = d_columns[earlier], *b = d_columns[later];
    const int last = d_rows.size() - 1;
    if (earlier < 2 || a != d_columns[earlier - 2] + 1 || b != d_columns[later - 2] + 1)
        return inner(a, b, last + 1);
    return d_gram[later - 2][earlier - 2] +
           std::complex<double>(a[last] * std::conj(b[last]) - a[-1] * std::conj(b[-1]));
}

const sample* least_squares::gather(const sample* column, std::vector<sample>& storage) const
{
    if (size_t(d_rows.back()) + 1 == d_rows.size())
        return column;
    storage.resize(d_rows.size());
    std::transform(d_rows.begin(), d_rows.end(), storage.begin(), [&](int n) { return column[n]; });
    return storage.data();
}

// Of the first `count` columns with the conjugate of `column`.
least_squares::row least_squares::products(const sample* column, size_t count) const
{
    row sums;
    for (size_t index = 0; index < count; index++)
        sums.push_back(inner(d_columns[index], column, d_rows.size()));
    return sums;
}

std::vector<sample> least_squares::solve(const sample* target, double ridge,
                                         const sample* extra_column) const
{
    std::vector<sample> target_rows, extra_rows;
    target = gather(target, target_rows);
    auto lower = d_gram;
    row weights = products(target, d_columns.size());
    if (extra_column) {
        extra_column = gather(extra_column, extra_rows);
        lower.push_back(products(extra_column, d_columns.size()));
        lower.back().push_back(inner(extra_column, extra_column, d_rows.size()));
        weights.push_back(inner(extra_column, target, d_rows.size()));
    }

    // Cholesky's factor replaces the triangle, and two substitutions give the weights.
    const int size = lower.size();
    for (int i = 0; i < size; i++) {
        const double added = ridge * lower[i][i].real() + 1e-12;
        weights[i] = std::conj(weights[i]);
        for (int j = 0; j <= i; j++) {
            auto sum = lower[i][j];
            for (int k = 0; k < j; k++)
                sum -= lower[i][k] * std::conj(lower[j][k]);
            lower[i][j] =
                j < i ? sum / lower[j][j].real() : std::sqrt(std::max(sum.real(), 0.0) + added);
            weights[i] = j < i ? weights[i] - lower[i][j] * weights[j] : weights[i] / lower[i][i];
        }
    }
    for (int i = size - 1; i >= 0; i--) {
        for (int k = i + 1; k < size; k++)
            weights[i] -= std::conj(lower[k][i]) * weights[k];
        weights[i] /= lower[i][i].real();
    }
    return {weights.begin(), weights.end()};
}

} // namespace gr::advdefense

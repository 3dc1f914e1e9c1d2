#include <numeric>

#include "kernels/attention.hpp"
#include "kernels/lattice.hpp"
#include "kernels/merge.hpp"
#include "kernels/rowwise.hpp"
#include "support/scenes.hpp"
#include "support/targets.hpp"

using namespace mote;
using namespace mote::test;

namespace {

struct Owned {
    Owned(size_t rows, size_t cols, uint64_t seed = 0)
        : values(random_values(rows * cols, seed)), view(values.data(), rows, cols) {}

    template <class Value>
    float differs_from(const Value& value) const {
        const Owned expected(view.rows, view.cols);
        for (size_t r = 0; r < view.rows; ++r) {
            for (size_t c = 0; c < view.cols; ++c) expected.view[r][c] = static_cast<float>(value(r, c));
        }
        return largest_difference(view, expected.view);
    }

    std::vector<float> values;
    Matrix view;
};

double dot(const float* a, const float* b, size_t count) { return std::inner_product(a, a + count, b, 0.0); }

}  // namespace

BOOST_AUTO_TEST_SUITE(dense_suite)

BOOST_AUTO_TEST_CASE(products_equal_the_plain_loop_on_sizes_that_do_not_fill_a_vector) {
    on_every_target([] {
        for (const auto [m, k, n] : {std::array<size_t, 3>{1, 1, 1}, {8, 3, 6}, {13, 70, 37}, {107, 131, 53}}) {
            const Owned a(m, k, 1), b(k, n, 2), bias(1, n, 3), c(m, n, 4), before(m, n, 4), flipped(k, m);
            const auto product = [&, depth = k](size_t r, size_t col) {
                double sum = 0;
                for (size_t i = 0; i < depth; ++i) sum += a.view[r][i] * b.view[i][col];
                return sum;
            };
            linear(a.view, b.view, bias.view.data, c.view, Into::accumulate);
            BOOST_TEST(c.differs_from([&](size_t r, size_t j) {
                return before.view[r][j] + bias.values[j] + product(r, j);
            }) < 1e-4F);
            const Owned packed(m, n, 4);
            linear(a.view, PackedMatrix(b.view), bias.view.data, packed.view, Into::accumulate);
            BOOST_TEST((packed.values == c.values));
            transpose(a.view, flipped.view);
            matmul_transposed(flipped.view, b.view, c.view);
            BOOST_TEST(c.differs_from(product) < 1e-4F);
        }
    });
}

BOOST_AUTO_TEST_CASE(row_operations_equal_their_formulas) {
    on_every_target([] {
        const Owned x(5, 42, 1), y(5, 42), half(5, 21), cos_sin(5, 14, 2), angles(5, 14, 2);
        const auto swish = [](double a) { return a / (1 + std::exp(-a)); };
        rms_norm(x.view, y.view);
        BOOST_TEST(y.differs_from([&](size_t r, size_t c) {
            return x.view[r][c] / std::sqrt(dot(x.view[r], x.view[r], 42) / 42 + rms_epsilon);
        }) < 1e-5F);
        silu(x.view, y.view);
        BOOST_TEST(y.differs_from([&](size_t r, size_t c) { return swish(x.view[r][c]); }) < 1e-5F);
        gate(x.view, half.view);
        BOOST_TEST(half.differs_from([&](size_t r, size_t c) { return swish(x.view[r][c]) * x.view[r][21 + c]; }) <
                   1e-5F);
        angles_to_cos_sin(cos_sin.view);
        rotate(x.view, cos_sin.view, 1, y.view);
        BOOST_TEST(y.differs_from([&](size_t r, size_t c) {
            const float angle = angles.view[r][c % 7], other = c % 14 < 7 ? -x.view[r][c + 7] : x.view[r][c - 7];
            return x.view[r][c] * std::cos(angle) + other * std::sin(angle);
        }) < 1e-5F);
    });
}

BOOST_AUTO_TEST_CASE(attention_equals_a_plain_softmax) {
    on_every_target([] {
        const Owned query(19, 18, 1), key(23, 18, 2), value(23, 18, 3), bias(1, 23, 4), out(19, 18);
        Attention(23, 18).forward({query.view, key.view, value.view, bias.view.data, 3}, out.view);
        const auto expected = [&](size_t r, size_t c) {
            double sum = 0, total = 0;
            for (size_t k = 0; k < 23; ++k) {
                const double weight = std::exp(
                    dot(query.view[r] + c / 6 * 6, key.view[k] + c / 6 * 6, 6) / std::sqrt(6) + bias.values[k]);
                sum += weight * value.view[k][c];
                total += weight;
            }
            return sum / total;
        };
        BOOST_TEST(out.differs_from(expected) < 1e-5F);
    });
}

BOOST_AUTO_TEST_CASE(each_query_sees_a_bounded_number_of_keys_around_its_own_place) {
    std::vector<AttentionBlock> blocks;
    append_blocks({0, 100001}, {0, 3126}, 64, blocks);
    size_t next = 0;
    for (const auto [queries, keys] : blocks) {
        BOOST_REQUIRE(queries.begin == next && keys.count == 64 && keys.end() <= 3126);
        BOOST_REQUIRE(keys.begin <= queries.begin / 32 && queries.begin / 32 < keys.end());
        next = queries.end();
    }
    BOOST_TEST(next == 100001U);
}

BOOST_AUTO_TEST_CASE(binning_keeps_the_sum_and_the_first_moment) {
    on_every_target([] {
        for (const size_t side : {2, 3, 4}) {
            PairBatch pairs;
            Random random{side};
            double sum = 0, moment = 0;
            for (pairs.count = 0; pairs.count < 77; ++pairs.count) {
                const size_t i = pairs.count;
                const Vec3 offset = static_cast<float>(random.uniform()) * normalized(random.normal_vector());
                for (size_t axis = 0; axis < 3; ++axis) pairs.offset[axis][i] = offset[axis];
                for (auto& channel : pairs.channel) channel[i] = random.normal();
                pairs.weight[i] = 2;
                const double value = 2 * std::pow(1 - squared_norm(offset), 3) * pairs.channel[6][i];
                sum += value;
                moment += value * offset.x * norm(offset) /
                          std::max({std::abs(offset.x), std::abs(offset.y), std::abs(offset.z)});
            }
            std::vector<float> bins(lattice_size(side));
            ball_to_cube(pairs);
            bin_pairs(pairs, side, bins.data());
            for (size_t cell = 0; cell < side * side * side; ++cell) {
                const size_t plane = cell / (side * side);
                sum -= bins[8 * cell + 6];
                moment -= bins[8 * cell + 6] * (2 * static_cast<double>(plane) / static_cast<double>(side - 1) - 1);
            }
            BOOST_TEST(std::abs(sum) < 1e-4);
            BOOST_TEST(std::abs(moment) < 1e-4);
        }
    });
}

BOOST_AUTO_TEST_CASE(an_odd_token_joins_the_most_similar_even_one_in_its_window) {
    on_every_target([] {
        const Owned tokens(101, 13, 5);
        for (const size_t window : {0, 16, 48}) {
            std::vector<uint32_t> target(101);
            match_tokens(tokens.view, window, target);
            for (size_t i = 0; i < 101; ++i) {
                const auto similarity = [&](size_t j) {
                    const float *a = tokens.view[i], *b = tokens.view[j];
                    return dot(a, b, 13) / std::sqrt(dot(a, a, 13) * dot(b, b, 13));
                };
                const size_t span = window == 0 ? 101 : window, begin = i / span * span,
                             partner = 2 * size_t{target[i]};
                BOOST_REQUIRE(partner / span == i / span);
                for (size_t j = begin; j < std::min<size_t>(begin + span, 101); j += 2) {
                    BOOST_REQUIRE(similarity(j) <= similarity(partner) + 2e-3);
                }
            }
        }
    });
}

BOOST_AUTO_TEST_CASE(merging_conserves_multiplicity_and_the_weighted_sum) {
    std::vector<float> features = random_values(size_t{333} * 5, 1), multiplicity(333, 1);
    const auto weighted_sum = [&] {
        double sum = 0;
        for (size_t i = 0; i < multiplicity.size(); ++i) sum += multiplicity[i] * features[5 * i + 3];
        return sum;
    };
    const double before = weighted_sum();
    for (size_t count = 333; count > 1; count = merged_count(count)) {
        std::vector<uint32_t> target(count);
        std::vector<float> share(count), merged(merged_count(count)), rows(5 * merged.size());
        match_tokens({features.data(), count, 5}, 32, target);
        merge_multiplicity(target, multiplicity, share, merged);
        merge_rows({features.data(), count, 5}, target, share, {rows.data(), merged.size(), 5});
        multiplicity = merged;
        features = rows;
        BOOST_TEST(std::reduce(multiplicity.begin(), multiplicity.end()) == 333);
        BOOST_TEST(std::ranges::min(multiplicity) >= 1);
        BOOST_TEST(std::abs(weighted_sum() - before) < 1e-3);
    }
}

BOOST_AUTO_TEST_SUITE_END()

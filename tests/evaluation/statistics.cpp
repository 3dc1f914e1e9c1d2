#include "evaluation/statistics.hpp"

#include <boost/test/unit_test.hpp>

#include "core/random.hpp"
#include "evaluation/chart.hpp"

using namespace mote;

BOOST_AUTO_TEST_SUITE(statistics_suite)

BOOST_AUTO_TEST_CASE(the_divergence_runs_from_zero_to_ln_2) {
    const std::vector<double> a{1, 3, 0}, scaled{10, 30, 0}, apart{0, 0, 5}, half{1, 1, 0}, one{1, 0, 0};
    BOOST_TEST(jensen_shannon(a, scaled) < 1e-15);
    BOOST_TEST(std::abs(jensen_shannon(a, apart) - std::log(2)) < 1e-12);
    BOOST_TEST(std::abs(jensen_shannon(half, one) - 0.75 * std::log(4.0 / 3)) < 1e-12);
}

BOOST_AUTO_TEST_CASE(a_correlated_series_has_fewer_independent_samples) {
    for (const double memory : {0.0, 0.9, 0.995}) {  // an autoregressive process has n (1 - m) / (1 + m)
        Random random{3};
        std::vector<double> series(200'000);
        for (size_t k = 1; k < series.size(); ++k) series[k] = memory * series[k - 1] + random.normal();
        const Estimate estimate = estimate_mean(series);
        BOOST_TEST(std::abs(std::log(estimate.independent_samples / (2e5 * (1 - memory) / (1 + memory)))) < 0.35);
        BOOST_TEST(std::abs(estimate.mean) < 4 * estimate.standard_error);
    }
}

BOOST_AUTO_TEST_CASE(a_chart_has_round_ticks_at_any_scale_and_leaves_out_what_is_not_finite) {
    const auto labels = [](const ChartAxis& axis) {
        std::string all;
        for (const auto& [value, label] : axis.ticks) all += label + " ";
        return all;
    };
    BOOST_TEST(labels(ChartAxis::linear(-25, 25)) == "-20 -10 0 10 20 ");
    BOOST_TEST(labels(ChartAxis::linear(0, 4.5e-20)) == "0 1e-20 2e-20 3e-20 4e-20 ");
    BOOST_TEST(labels(ChartAxis::log(0.03, 1.5)) == "0.05 0.1 0.2 0.5 1 ");
    BOOST_TEST(std::abs(ChartAxis::log(0.1, 10).fraction(1) - 0.5) < 1e-12);
    const std::string html = line_chart("<b>", "<b>", {{{{0, 0}, {1, NAN}, {2, HUGE_VAL}}, {"red", "<b>"}}});
    for (const char* word : {"nan", "inf", "<b>"}) BOOST_TEST(html.find(word) == std::string::npos, word);
}

BOOST_AUTO_TEST_SUITE_END()

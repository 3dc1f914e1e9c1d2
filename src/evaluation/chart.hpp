#pragma once

#include <array>
#include <map>
#include <set>
#include <string>
#include <vector>

// The charts of all reports, as SVG that needs no script. Text that goes in stays text.
namespace mote {

struct ChartAxis {
    double low, high;
    std::string title{};
    std::map<double, std::string> ticks{};  ///< labels by their values
    bool logarithmic = false;

    /// With ticks at round values. An empty range becomes 0 to 1.
    static ChartAxis linear(double low, double high, std::string title = "");
    static ChartAxis log(double low, double high);

    /// 0 at `low` and 1 at `high`.
    double fraction(double value) const;
};

using ChartPoint = std::array<double, 2>;
using ChartCurve = std::vector<ChartPoint>;

struct ChartStyle {
    std::string colour;
    std::string name{};  ///< for the legend, which shows the first mark of each name
    bool dashed = false;
};

/// Later marks cover earlier ones. Points beyond the axes are moved onto the frame.
class Chart {
public:
    static constexpr double width = 292;  ///< of the plotting area, in pixels

    Chart(std::string title, ChartAxis x, ChartAxis y, double height = 188)
        : title_(std::move(title)), x_(std::move(x)), y_(std::move(y)), height_(height) {}

    void line(const ChartCurve& curve, const ChartStyle& style);
    void area(ChartPoint low, ChartPoint high, const ChartStyle& style);
    void error_bar(double x, double low, double high, const std::string& colour);
    void dot(ChartPoint point, const ChartStyle& style, const std::string& tooltip);

    std::string html() const;

private:
    ChartPoint pixel(ChartPoint point) const;
    void add_to_legend(const ChartStyle& style, const char* symbol);

    std::string title_;
    ChartAxis x_, y_;
    double height_;
    std::string marks_, legend_;
    std::set<std::string> named_;
};

/// On axes that fit the curves, with y from 0. Points that are not finite are left out.
std::string line_chart(const std::string& title, const std::string& x_title,
                       std::vector<std::pair<ChartCurve, ChartStyle>> lines);

}  // namespace mote

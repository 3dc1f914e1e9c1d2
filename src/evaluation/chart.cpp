#include "evaluation/chart.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/text.hpp"

namespace mote {
namespace {

constexpr double left_margin = 52, top_margin = 8, letter_width = 6.6;  // pixels
constexpr size_t longest_label = 26;

std::string svg_text(double x, double y, const char* anchor, const std::string& text, int degrees = 0) {
    return fmt::format(R"svg(<text transform="translate({:.1f} {:.1f}) rotate({})" text-anchor="{}">{}</text>)svg", x,
                       y, degrees, anchor, escape_markup(text));
}

}  // namespace

ChartAxis ChartAxis::linear(double low, double high, std::string title) {
    if (!(high > low)) return linear(0, 1, std::move(title));
    ChartAxis axis{low, high, std::move(title)};
    double step = std::pow(10, std::floor(std::log10((high - low) / 4)));
    for (const double factor : {2.0, 2.5, 2.0}) step *= (high - low) / step > 6 ? factor : 1;
    for (auto k = std::llround(std::ceil(low / step)); static_cast<double>(k) * step <= high; ++k)
        axis.ticks[static_cast<double>(k) * step] = fmt::format("{:.6g}", static_cast<double>(k) * step);
    return axis;
}

ChartAxis ChartAxis::log(double low, double high) {
    ChartAxis axis{low, high, "", {}, true};
    const double decades = std::log10(high) - std::log10(low);
    const auto stride = static_cast<int>(std::ceil(decades / 8));
    for (auto power = static_cast<int>(std::floor(std::log10(low))); power <= std::log10(high); power += stride) {
        for (const int digit : {1, 2, 5}) {
            const double value = digit * std::pow(10, power);
            if (value >= low && value <= high && (digit == 1 || decades < 3))
                axis.ticks[value] = fmt::format("{:g}", value);
        }
    }
    return axis;
}

double ChartAxis::fraction(double value) const {
    return logarithmic ? std::log(std::max(value, 1e-300) / low) / std::log(high / low) : (value - low) / (high - low);
}

ChartPoint Chart::pixel(ChartPoint point) const {
    return {left_margin + width * std::clamp(x_.fraction(point[0]), 0.0, 1.0),
            top_margin + height_ * (1 - std::clamp(y_.fraction(point[1]), 0.0, 1.0))};
}

void Chart::add_to_legend(const ChartStyle& style, const char* symbol) {
    if (style.name.empty() || !named_.insert(style.name).second) return;
    legend_ += fmt::format(R"(<span><i class="{}" style="color: {}"></i>{}</span>)", symbol, style.colour,
                           escape_markup(style.name));
}

void Chart::line(const ChartCurve& curve, const ChartStyle& style) {
    const char* kind = style.dashed ? "dashed" : "solid";
    marks_ += fmt::format(R"(<polyline class="{}" stroke="{}" points=")", kind, style.colour);
    for (const ChartPoint& point : curve) marks_ += fmt::format("{:.1f},{:.1f} ", pixel(point)[0], pixel(point)[1]);
    marks_ += "\"/>";
    add_to_legend(style, kind);
}

void Chart::area(ChartPoint low, ChartPoint high, const ChartStyle& style) {
    const ChartPoint from = pixel(low), to = pixel(high);
    marks_ += fmt::format(R"(<rect class="area" x="{:.2f}" y="{:.2f}" width="{:.2f}" height="{:.2f}" fill="{}"/>)",
                          from[0], to[1], to[0] - from[0], from[1] - to[1], style.colour);
    add_to_legend(style, "patch");
}

void Chart::error_bar(double x, double low, double high, const std::string& colour) {
    marks_ +=
        fmt::format(R"(<line class="interval" x1="{0:.2f}" x2="{0:.2f}" y1="{1:.2f}" y2="{2:.2f}" stroke="{3}"/>)",
                    pixel({x, low})[0], pixel({x, low})[1], pixel({x, high})[1], colour);
}

void Chart::dot(ChartPoint point, const ChartStyle& style, const std::string& tooltip) {
    marks_ += fmt::format(R"(<circle cx="{:.2f}" cy="{:.2f}" r="3.6" fill="{}"><title>{}</title></circle>)",
                          pixel(point)[0], pixel(point)[1], style.colour, escape_markup(tooltip));
    add_to_legend(style, "dot");
}

std::string Chart::html() const {
    std::string axes;
    for (const auto& [value, label] : y_.ticks) {
        const double y = pixel({x_.low, value})[1];
        axes += fmt::format(R"(<path d="M{} {:.1f}h{}" stroke="#e4e7ee"/>)", left_margin, y, width);
        axes += svg_text(left_margin - 6, y + 4, "end", label);
    }
    double letters = 0, gap = width, previous = -width;
    for (const auto& [value, label] : x_.ticks) {
        const double x = pixel({value, y_.low})[0];
        letters = std::max(letters, static_cast<double>(std::min(label.size(), longest_label)));
        gap = std::min(gap, x - std::exchange(previous, x));
    }
    const bool slanted = letter_width * letters > gap;
    const double bottom = top_margin + height_, title_y = bottom + 34 + (slanted ? 4 * letters : 0);
    for (const auto& [value, label] : x_.ticks) {
        const std::string cut = fmt::format("{:.{}}", label, longest_label - 1);
        axes += svg_text(pixel({value, y_.low})[0], bottom + 16, slanted ? "end" : "middle",
                         cut == label ? label : cut + "…", slanted ? -40 : 0);
    }
    axes += svg_text(left_margin + width / 2, title_y, "middle", x_.title);
    return fmt::format(R"(<figure><figcaption>{}</figcaption><svg viewBox="0 0 360 {}" role="img">{}{})"
                       R"(<rect x="{}" y="{}" width="{}" height="{}" fill="none" stroke="#9aa1b2"/></svg>)"
                       "<div class=\"legend\">{}</div></figure>\n",
                       escape_markup(title_), title_y + 6, axes, marks_, left_margin, top_margin, width, height_,
                       legend_);
}

std::string line_chart(const std::string& title, const std::string& x_title,
                       std::vector<std::pair<ChartCurve, ChartStyle>> lines) {
    double first = HUGE_VAL, last = -HUGE_VAL, highest = 0;
    for (auto& [curve, style] : lines) {
        std::erase_if(curve, [](ChartPoint point) { return !std::isfinite(point[0] + point[1]); });
        for (const auto [x, y] : curve) {
            first = std::min(first, x);
            last = std::max(last, x);
            highest = std::max(highest, y);
        }
    }
    Chart chart(title, ChartAxis::linear(first, last, x_title), ChartAxis::linear(0, 1.05 * highest));
    for (const auto& [curve, style] : lines) chart.line(curve, style);
    return chart.html();
}

}  // namespace mote

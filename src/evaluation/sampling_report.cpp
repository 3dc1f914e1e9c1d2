#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "core/text.hpp"
#include "evaluation/html.hpp"
#include "evaluation/sampling.hpp"
#include "report_assets.hpp"

namespace mote {
namespace {

using Runs = std::span<const RunRecord>;
using Curve = std::vector<std::array<double, 2>>;

constexpr double highest_energy = 7;  // kT
constexpr std::array<const char*, 3> line_colours{"#1f6fd0", "#1d2330", "#9aa1b2"};

/// The plotting area of an SVG that is 360 wide.
struct Axes {
    double x_low, x_high, y_low, y_high, height;

    double x(double value) const { return 52 + 292 * (value - x_low) / (x_high - x_low); }
    double y(double value) const { return 8 + height * (y_high - value) / (y_high - y_low); }
};

std::vector<double> round_values(double low, double high) {
    double step = std::pow(10, std::floor(std::log10((high - low) / 4)));
    for (const double factor : {2.0, 2.5, 2.0}) step *= (high - low) / step > 6 ? factor : 1;
    std::vector<double> values;
    for (auto k = std::llround(std::ceil(low / step)); static_cast<double>(k) * step <= high; ++k)
        values.push_back(static_cast<double>(k) * step);
    return values;
}

std::string figure(const std::string& title, const Axes& axes, const std::string& content, const std::string& x_label,
                   const std::vector<double>& x_ticks, const std::vector<double>& y_ticks) {
    std::string svg =
        content +
        fmt::format(R"(<rect x="52" y="8" width="292" height="{}" fill="none" stroke="#9aa1b2"/>)", axes.height);
    const auto text = [&](double x, double y, const char* anchor, const std::string& words) {
        svg += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor,
                           escape_markup(words));
    };
    for (const double tick : x_ticks) text(axes.x(tick), axes.height + 24, "middle", fmt::format("{:.6g}", tick));
    for (const double tick : y_ticks) text(46, axes.y(tick) + 4, "end", fmt::format("{:.4g}", tick));
    text(198, axes.height + 42, "middle", x_label);
    return fmt::format(
        "<figure><figcaption>{}</figcaption><svg viewBox=\"0 0 360 {}\" role=\"img\">{}</svg></figure>\n",
        escape_markup(title), axes.height + 48, svg);
}

/// From dark blue at the minimum to pale yellow.
std::string energy_colour(double energy) {
    constexpr std::array<std::array<double, 3>, 4> stops{
        {{20, 30, 100}, {30, 130, 185}, {130, 205, 185}, {250, 245, 190}}};
    const double along = std::clamp(energy / highest_energy, 0.0, 0.999) * 3;
    const auto stop = static_cast<size_t>(along);
    std::string colour = "#";
    for (size_t k = 0; k < 3; ++k)
        colour += fmt::format("{:02x}",
                              std::lround(std::lerp(stops[stop][k], stops[stop + 1][k], along - std::floor(along))));
    return colour;
}

std::string free_energy_plot(const RunRecord& run, const RunRecord::Residue& residue) {
    const Axes axes{-180, 180, -180, 180, 292};
    const std::vector<double> counts = residue.ramachandran(), ticks{-180, -90, 0, 90, 180};
    const double most = std::ranges::max(counts), side = 292.0 / ramachandran_bins;
    std::string cells = R"(<g shape-rendering="crispEdges">)";
    for (size_t k = 0; k < counts.size(); ++k) {
        const size_t row = k / ramachandran_bins, column = k % ramachandran_bins;
        if (counts[k] == 0) continue;
        cells += fmt::format(R"(<path d="M{:.2f} {:.2f}h{:.2f}v{:.2f}h-{:.2f}z" fill="{}"/>)",
                             52 + side * static_cast<double>(column), 300 - side * static_cast<double>(row + 1), side,
                             side, side, energy_colour(std::log(most / counts[k])));
    }
    return figure(residue.name + ": " + run.name, axes, cells + "</g>", "φ (across) and ψ (up), degrees", ticks, ticks);
}

std::string line_plot(const std::string& title, const std::string& x_label, const std::vector<Curve>& curves) {
    Axes axes{HUGE_VAL, -HUGE_VAL, 0, 1e-9, 184};
    for (const Curve& curve : curves) {
        for (const auto [x, y] : curve)
            axes = {std::min(axes.x_low, x), std::max(axes.x_high, x + 1e-9), 0, std::max(axes.y_high, 1.05 * y),
                    axes.height};
    }
    std::string lines;
    for (size_t k = curves.size(); k-- > 0;) {
        lines += fmt::format(R"(<polyline fill="none" stroke="{}" stroke-width="1.5" points=")", line_colours[k]);
        for (const auto [x, y] : curves[k]) lines += fmt::format("{:.1f},{:.1f} ", axes.x(x), axes.y(y));
        lines += "\"/>";
    }
    return figure(title, axes, lines, x_label, round_values(axes.x_low, axes.x_high), round_values(0, axes.y_high));
}

/// The density of the histograms taken together.
Curve density(std::span<const Histogram> parts) {
    const Histogram& first = parts.front();
    const double width = (first.high - first.low) / static_cast<double>(first.counts.size());
    const double total = std::reduce(first.counts.begin(), first.counts.end()) * static_cast<double>(parts.size());
    Curve curve;
    for (size_t k = 0; k < first.counts.size(); ++k) {
        curve.push_back({first.low + (static_cast<double>(k) + 0.5) * width, 0});
        for (const Histogram& part : parts) curve.back()[1] += part.counts[k] / (total * width);
    }
    return curve;
}

std::string distribution_plots(Runs runs) {
    std::string html;
    for (const auto& [name, values] : runs[0].series) {
        std::vector<Curve> curves;
        for (const Histogram& histogram : distributions(runs, name)) curves.push_back(density({&histogram, 1}));
        html += line_plot(name, unit_of_series(name), curves);
    }
    const auto pooled = [&](const char* title, const char* label, std::vector<Histogram> RunRecord::* terms) {
        std::vector<Curve> curves;
        for (const RunRecord& run : runs) {
            std::vector<Histogram> free = run.*terms;  // constrained ones would dwarf the rest
            std::erase_if(free, [&](const Histogram& one) {
                return std::ranges::max(one.counts) == static_cast<double>(run.frames);
            });
            if (free.empty()) return;
            curves.push_back(density(free));
        }
        html += line_plot(title, label, curves);
    };
    pooled("bonds", "length less that in the structure, nm", &RunRecord::bonds);
    pooled("angles", "angle less that in the structure, degrees", &RunRecord::angles);
    return html;
}

std::string course_plots(Runs runs) {
    constexpr size_t most_points = 300;
    std::string html;
    for (const std::string name : {"rmsd", "radius_of_gyration"}) {
        if (!runs[0].series.contains(name)) continue;
        std::vector<Curve> curves;
        for (const RunRecord& run : runs) {
            const std::span values(run.series.at(name));
            const size_t block = 1 + values.size() / most_points;
            curves.emplace_back();
            for (size_t first = 0; first + block <= values.size(); first += block) {
                curves.back().push_back({static_cast<double>(first), estimate_mean(values.subspan(first, block)).mean});
            }
        }
        html += line_plot(name + ", nm", "frame", curves);
    }
    return html;
}

}  // namespace

std::string render_sampling_report(Runs runs, const nlohmann::ordered_json& summary,
                                   const std::vector<std::string>& warnings) {
    std::string legend, plots, scale;
    for (size_t k = 0; k < runs.size(); ++k) {
        legend += fmt::format(R"(<li><b style="color: {}">━</b> {}: {} frames</li>)", line_colours[k],
                              escape_markup(runs[k].name), runs[k].frames);
    }
    for (size_t k = 0; k < runs[0].residues.size(); ++k) {
        for (const RunRecord& run : runs) plots += free_energy_plot(run, run.residues[k]);
    }
    for (int energy = 0; energy <= highest_energy; ++energy)
        scale += fmt::format(R"( <b style="color: {}">■</b> {})", energy_colour(energy), energy);
    return filled(report_sampling, {{"title", escape_markup(runs[0].name)},
                                    {"style", std::string(report_style)},
                                    {"legend", legend},
                                    {"warnings", list_items(warnings)},
                                    {"summary", table_rows(sampling_table(summary))},
                                    {"scale", scale},
                                    {"ramachandran", plots},
                                    {"distributions", distribution_plots(runs)},
                                    {"courses", course_plots(runs)}});
}

}  // namespace mote

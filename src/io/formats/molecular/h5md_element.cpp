#include "io/formats/molecular/h5md_element.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace mote {
namespace {

constexpr size_t most_samples = 100'000'000;
constexpr const char* rewrite = "write the file again, as the H5MD specification says";

/// A list, or a scalar increment with an offset. A writer that was stopped may have left the list short.
std::vector<double> clock_of(const Hdf5Reader& file, const std::string& array, size_t samples) {
    const Shape shape = file.shape(array);
    if (shape.size() > 1 || (!shape.empty() && shape[0] > most_samples))
        file.fail(array, fmt::format("expected a scalar or a list, found the shape {}", shape), rewrite);
    std::vector<double> values = file.doubles(array);
    if (!shape.empty()) {
        values.resize(std::min(values.size(), samples));
        return values;
    }
    const double increment = values.at(0), offset = file.number(array, "offset").value_or(0);
    values.resize(samples);
    for (size_t k = 0; k < samples; ++k) values[k] = offset + increment * static_cast<double>(k);
    return values;
}

}  // namespace

H5mdElement::H5mdElement(const Hdf5Reader& file, const std::string& place) : path(place), array(place) {
    if (file.is_group(path)) array += "/value";
    shape = file.shape(array);
    if (array == path) return;
    if (shape.empty() || shape[0] == 0 || shape[0] > most_samples)
        file.fail(array, fmt::format("expected 1 to {} samples, found the shape {}", most_samples, shape), rewrite);
    for (const double step : clock_of(file, path + "/step", shape[0])) {
        if (!(std::abs(step) < 1e18))
            file.fail(path + "/step", fmt::format("expected a count, found {}", step), rewrite);
        steps.push_back(static_cast<int64_t>(step));
    }
    if (steps.empty()) file.fail(path + "/step", "expected a step for each sample, found none", rewrite);
    shape.erase(shape.begin());
}

std::vector<double> H5mdElement::times(const Hdf5Reader& file) const {
    return steps.empty() || !file.has(path + "/time") ? std::vector<double>()
                                                      : clock_of(file, path + "/time", steps.size());
}

std::optional<int64_t> H5mdElement::fill_value(const Hdf5Reader& file) const {
    const auto lock = lock_hdf5();
    const HighFive::File again(file.path().string(), HighFive::File::ReadOnly, unlocked());
    const auto properties = again.getDataSet(array).getCreatePropertyList();
    H5D_fill_value_t status = H5D_FILL_VALUE_UNDEFINED;
    int64_t value = 0;
    H5Pfill_value_defined(properties.getId(), &status);
    if (status != H5D_FILL_VALUE_USER_DEFINED || H5Pget_fill_value(properties.getId(), H5T_NATIVE_INT64, &value) < 0)
        return std::nullopt;
    return value;
}

bool H5mdElement::covers(const std::vector<int64_t>& wanted) const {
    if (steps.empty() || steps == wanted) return true;
    return std::ranges::is_sorted(steps) &&
           std::ranges::all_of(wanted, [&](int64_t step) { return std::ranges::binary_search(steps, step); });
}

std::optional<size_t> H5mdElement::sample_for(const std::vector<int64_t>& frames, size_t frame) const {
    if (steps.empty()) return std::nullopt;
    if (frames.empty()) return 0;
    if (frame < steps.size() && steps[frame] == frames[frame]) return frame;
    const auto after = std::ranges::upper_bound(steps, frames[frame]);
    return static_cast<size_t>(std::max<ptrdiff_t>(after - steps.begin(), 1) - 1);
}

}  // namespace mote

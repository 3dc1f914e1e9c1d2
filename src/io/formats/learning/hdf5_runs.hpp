#pragma once

#include "io/dataset/hdf5.hpp"
#include "io/formats/format.hpp"
#include "io/formats/learning/array_source.hpp"

namespace mote {

/// Whether one of the first few groups at the root has both arrays.
inline bool has_run_groups(const Probe& probe, const std::string& position, const std::string& type) {
    if (!probe.hdf5) return false;
    const Hdf5Reader& file = *probe.hdf5;
    std::vector<std::string> groups = file.members("/");
    groups.resize(std::min<size_t>(groups.size(), 4));
    return std::ranges::any_of(groups, [&](const std::string& group) {
        return file.is_group(group) && file.has(group + "/" + position) && file.has(group + "/" + type);
    });
}

/// A file with one group at its root for each run.
class Hdf5Runs : public ArraySource {
public:
    explicit Hdf5Runs(const Probe& probe) : file_(probe.hdf5), groups_(file_->members("/")) {
        std::erase_if(groups_, [&](const std::string& name) { return !file_->is_group(name); });
    }

    double progress() const final { return runs_read() / static_cast<double>(groups_.size()); }

protected:
    virtual ArrayRun open_group(const Hdf5Reader& file, const std::string& group) = 0;

private:
    std::optional<ArrayRun> open_run() final {
        if (runs_opened() == groups_.size()) return std::nullopt;
        ArrayRun run = open_group(*file_, groups_[runs_opened()]);
        run.facts.name = groups_[runs_opened()];
        return run;
    }

    std::shared_ptr<const Hdf5Reader> file_;
    std::vector<std::string> groups_;
};

}  // namespace mote

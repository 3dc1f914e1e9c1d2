#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace mote {
class Document;
}

namespace mote::study {

/// What a job asks of Slurm. What is empty is left to the cluster. Memory and GPUs are for all ranks together.
struct Resources {
    std::string partition, account, time, memory;
    std::optional<size_t> cpus, gpus;
    std::vector<std::string> options;  ///< any others of sbatch

    bool operator==(const Resources&) const = default;

    /// These, with what `other` gives in their place.
    Resources with(const Resources& other) const;

    /// The key of a value that is not of its form, and why. Both are empty if all is well.
    std::pair<std::string, std::string> problem() const;

    /// The time limit, if there is a valid one.
    std::optional<size_t> seconds() const;

    /// The value of the option --clusters, or nothing.
    std::string clusters() const;

    /// For a job of so many ranks, as options of sbatch.
    std::vector<std::string> sbatch_options(size_t ranks) const;
};

/// For each verb, from the table `[slurm]` and those within it.
std::map<std::string, Resources> read_resources(const Document& table);

}  // namespace mote::study

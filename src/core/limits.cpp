#include "core/limits.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <vector>

#include "core/error.hpp"

namespace mote {
namespace fs = std::filesystem;
namespace {

constexpr size_t most_in_a_cube = 2000;

/// The tightest limit on this process's control group or one above it, as Slurm and containers set.
size_t group_memory() {
    size_t least = SIZE_MAX;
    std::ifstream groups("/proc/self/cgroup");
    for (std::string line; std::getline(groups, line);) {
        if (!line.starts_with("0::/")) continue;
        for (fs::path group = line.substr(4);; group = group.parent_path()) {
            if (size_t limit = 0; std::ifstream("/sys/fs/cgroup" / group / "memory.max") >> limit) {
                least = std::min(least, limit);
            }
            if (!group.has_relative_path()) break;
        }
    }
    return least;
}

}  // namespace

size_t available_memory() {
    static const size_t bytes = [] {
        rlimit address_space{RLIM_INFINITY, RLIM_INFINITY};
        getrlimit(RLIMIT_AS, &address_space);
        const auto physical = static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
        return std::min({physical, group_memory(), static_cast<size_t>(address_space.rlim_cur)});
    }();
    return bytes;
}

void require_memory(double bytes, const std::string& what) {
    const auto available = static_cast<double>(available_memory());
    if (bytes <= available) return;
    throw Error(
        Fault::input,
        fmt::format("{} need at least {:.1f} GB of memory, found {:.1f} GB", what, 1e-9 * bytes, 1e-9 * available),
        "use fewer particles, or a machine or allocation with more memory");
}

void require_disk(const fs::path& output, double particle_frames) {
    std::error_code unknown;
    const fs::space_info space = fs::space(fs::absolute(output).parent_path(), unknown);
    const double bytes = particle_frames * 2 * sizeof(Vec3), room = static_cast<double>(space.available);
    if (unknown || space.capacity == 0 || bytes <= room) return;
    throw Error(Fault::failed,
                fmt::format("{}: cannot be written: expected room for about {:.3g} GB, found {:.3g} GB",
                            output.string(), 1e-9 * bytes, 1e-9 * room),
                "ask for fewer frames or trajectories, or write to a disk with more free space");
}

void require_uncrowded(std::span<const Vec3> points, double side, const std::string& label) {
    if (points.size() <= most_in_a_cube) return;
    std::vector<std::array<float, 3>> cubes(points.size());
    std::ranges::transform(points, cubes.begin(), [side](Vec3 point) {
        const Vec3 place = point / static_cast<float>(side);
        return std::array{std::floor(place.x), std::floor(place.y), std::floor(place.z)};
    });
    std::ranges::sort(cubes);
    for (size_t i = 0; i + most_in_a_cube < cubes.size(); ++i) {
        if (cubes[i] != cubes[i + most_in_a_cube]) continue;
        throw Error(Fault::input,
                    fmt::format("{}: expected at most {} particles in a cube of one spacing ({:.4g}), found {} near "
                                "({:.4g}, {:.4g}, {:.4g})",
                                label, most_in_a_cube, side, std::ranges::count(cubes, cubes[i]), side * cubes[i][0],
                                side * cubes[i][1], side * cubes[i][2]),
                    "check the units and the spacing, and that unused rows are not stored at one place");
    }
}

}  // namespace mote

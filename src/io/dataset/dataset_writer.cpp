#include "io/dataset/dataset_writer.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "core/checksum.hpp"
#include "core/files.hpp"
#include "io/dataset/dataset.hpp"
#include "io/dataset/hdf5.hpp"
#include "io/dataset/molecule_group.hpp"

namespace mote {
namespace {

HighFive::Group subgroup(HighFive::Group& parent, const std::string& name) {
    return parent.createGroup(name, untimed<HighFive::GroupCreateProps>());
}

template <class T>
HighFive::DataSet put(HighFive::Group& group, const std::string& name, const Shape& shape, const void* values) {
    auto array = group.createDataSet<T>(name, HighFive::DataSpace(shape), untimed<HighFive::DataSetCreateProps>());
    if (shape[0] > 0) array.write_raw(static_cast<const T*>(values));
    return array;
}

void put_vectors(HighFive::Group& group, const std::string& name, const std::vector<Vec3>& vectors) {
    put<float>(group, name, {vectors.size(), 3}, vectors.data());
}

template <size_t Corners>
void put_cells(HighFive::Group& group, const std::string& name,
               const std::vector<std::array<uint32_t, Corners>>& cells) {
    if (!cells.empty()) put<int32_t>(group, name, {cells.size(), Corners}, cells.data());
}

void put_attributes(HighFive::Group& parent, const std::vector<Attribute>& attributes) {
    if (attributes.empty()) return;
    HighFive::Group group = subgroup(parent, "attributes");
    for (const Attribute& attribute : attributes) {
        put<float>(group, attribute.name, {attribute.values.size()}, attribute.values.data())
            .createAttribute("unit", attribute.unit);
    }
}

void put_scene(HighFive::Group& group, const Scene& scene) {
    group.createAttribute("frame_dt", scene.dt);
    group.createAttribute("spacing", scene.spacing);
    put<float>(group, "mass", {scene.size()}, scene.mass.data());
    put<float>(group, "gravity", {3}, &scene.gravity);
    if (scene.origin != WorldPoint{}) put<double>(group, "origin", {3}, scene.origin.data());
    if (!scene.prescribed.empty()) put<uint8_t>(group, "prescribed", {scene.size()}, scene.prescribed.data());
    if (scene.periodic()) {
        put<float>(group, "box", {3, 3}, scene.box.edges.data());
        put<uint8_t>(group, "periodic", {3}, scene.box.periodic.data());
    }
    put_attributes(group, scene.attributes);
    if (!scene.boundary.empty()) {
        HighFive::Group boundary = subgroup(group, "boundary");
        if (!scene.boundary_moves) {
            put_vectors(boundary, "position", scene.boundary.position);
            put_vectors(boundary, "normal", scene.boundary.normal);
        }
        put<float>(boundary, "area", {scene.boundary.size()}, scene.boundary.area.data());
        put_attributes(boundary, scene.boundary.attributes);
    }
    if (!scene.topology.empty()) {
        HighFive::Group topology = subgroup(group, "topology");
        put_vectors(topology, "rest", scene.topology.rest);
        put_cells(topology, "edges", scene.topology.edges);
        put_cells(topology, "faces", scene.topology.faces);
        put_cells(topology, "tets", scene.topology.tets);
    }
}

}  // namespace

struct DatasetWriter::Open {
    explicit Open(const std::filesystem::path& path) : output(path) {}

    template <class Body>
    void guarded(const Body& body) {
        const auto lock = lock_hdf5();
        try {
            body();
        } catch (const HighFive::Exception& error) {
            output.fail(error.what());
        }
    }

    /// Adds a frame to a [T,N] or [T,N,3] array, which the first frame creates.
    void append(const std::string& name, const float* values, size_t rows, size_t components) {
        const auto shape = [&](size_t frames, size_t count) {
            return components == 1 ? Shape{frames, count} : Shape{frames, count, components};
        };
        auto found = series.find(name);
        if (found == series.end()) {
            if (name.starts_with("fields/") && !group->exist("fields")) subgroup(*group, "fields");
            auto properties = untimed<HighFive::DataSetCreateProps>();
            const size_t pieces = (rows >> 18U) + 1;  // of equal size, since the last is stored whole too
            const Shape chunk = shape(std::clamp<size_t>(256 / rows, 1, 32), (rows + pieces - 1) / pieces);
            properties.add(HighFive::Chunking(std::vector<hsize_t>(chunk.begin(), chunk.end())));
            HighFive::DataSetAccessProps access;
            if (chunk[0] == 1) access.add(HighFive::Caching(0, 0));
            const HighFive::DataSpace space(shape(0, rows), shape(HighFive::DataSpace::UNLIMITED, rows));
            found = series.emplace(name, group->createDataSet<float>(name, space, properties, access)).first;
        }
        HighFive::DataSet& array = found->second;
        Shape offset(array.getDimensions().size(), 0);
        offset[0] = array.getDimensions()[0];
        array.resize(shape(offset[0] + 1, rows));
        array.select(offset, shape(1, rows)).write_raw(values);
        unsent += rows * components * sizeof(float);
        if (unsent > 32U << 20U) send_to_disk();
    }

    /// Without waiting. Otherwise the disk would idle until the commit, which waits for all of it.
    void send_to_disk() {
        unsent = 0;
        const int descriptor = ::open(output.temporary().c_str(), O_RDONLY);
        if (descriptor < 0) return;
        sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
        close(descriptor);
    }

    /// Flushing here reports a full disk; closing would swallow it.
    void end_trajectory() {
        if (file) file->flush();
        series.clear();
        group.reset();
    }

    AtomicOutput output;
    std::optional<HighFive::File> file;
    std::unique_ptr<HighFive::Group> group;
    std::map<std::string, HighFive::DataSet> series;
    MoleculeWriter molecules;
    size_t unsent = 0;  ///< bytes
    bool with_velocity = true;
    Boundary first_boundary;  ///< empty unless it moves
};

DatasetWriter::DatasetWriter(const std::filesystem::path& path) : open_(std::make_unique<Open>(path)) {}

DatasetWriter::~DatasetWriter() {
    const auto lock = lock_hdf5();
    open_.reset();
}

void DatasetWriter::begin(const std::string& name) {
    Open& open = *open_;
    open.guarded([&] {
        open.end_trajectory();
        if (!open.file) {
            HighFive::File& file = open.file.emplace(open.output.temporary().string(), HighFive::File::Truncate,
                                                     untimed<HighFive::FileCreateProps>(), unlocked());
            file.createAttribute("format", std::string(dataset_format));
            file.createAttribute("version", dataset_version);
            file.createGroup("trajectories", untimed<HighFive::GroupCreateProps>());
        }
        HighFive::Group all = open.file->getGroup("trajectories");
        open.group = std::make_unique<HighFive::Group>(subgroup(all, name));
    });
}

void DatasetWriter::describe(const TrajectoryHeader& header, const Scene& scene) {
    Open& open = *open_;
    open.guarded([&] {
        if (open.file && !open.file->hasAttribute("units")) {
            open.file->createAttribute("units", scene.units);
            open.file->createAttribute("dimension", scene.dimension);
        }
        HighFive::Group& group = *open.group;
        group.createAttribute("split", header.split);
        group.createAttribute("provenance", header.provenance);
        put_scene(group, scene);
        if (scene.molecule) open.molecules.write(group, *scene.molecule);
    });
    open.with_velocity = header.with_velocity;
    open.first_boundary = scene.boundary_moves ? scene.boundary : Boundary{};
}

void DatasetWriter::begin(const TrajectoryHeader& header, const Scene& scene) {
    begin(header.name);
    describe(header, scene);
}

void DatasetWriter::append(const std::string& array, const std::vector<Vec3>& rows) {
    open_->guarded([&] { open_->append(array, &rows[0].x, rows.size(), 3); });
}

void DatasetWriter::append(const std::string& array, const std::vector<float>& values, size_t components) {
    open_->guarded([&] { open_->append(array, values.data(), values.size() / components, components); });
}

void DatasetWriter::write_cloud(size_t frame, const std::vector<Vec3>& points) {
    open_->guarded([&] {
        HighFive::Group& group = *open_->group;
        HighFive::Group clouds = group.exist("clouds") ? group.getGroup("clouds") : subgroup(group, "clouds");
        put_vectors(clouds, std::to_string(frame), points);
    });
}

void DatasetWriter::discard(const std::string& array) {
    open_->guarded([&] {
        if (open_->series.erase(array) > 0) open_->group->unlink(array);
    });
}

void DatasetWriter::remove(const std::string& name) {
    Open& open = *open_;
    open.guarded([&] {
        open.end_trajectory();
        if (open.file && open.file->getGroup("trajectories").exist(name))
            open.file->getGroup("trajectories").unlink(name);
    });
}

void DatasetWriter::set_split(const std::string& name, const std::string& split) {
    Open& open = *open_;
    open.guarded([&] {
        if (open.file) open.file->getGroup("trajectories").getGroup(name).getAttribute("split").write(split);
    });
}

void DatasetWriter::write(const State& state, const Forcing& forcing) {
    append("position", state.position);
    if (open_->with_velocity) append("velocity", state.velocity);
    if (!forcing.force.empty()) append("force", forcing.force);
    if (!open_->first_boundary.empty()) {
        const Boundary& boundary = forcing.boundary.empty() ? open_->first_boundary : forcing.boundary;
        append("boundary/position", boundary.position);
        append("boundary/normal", boundary.normal);
    }
}

void DatasetWriter::mark_diverged(const std::string& cause) {
    open_->guarded([&] { open_->group->createAttribute("diverged", cause); });
}

void DatasetWriter::record_sources(const std::vector<std::string>& files) {
    Open& open = *open_;
    if (files.empty()) return;
    open.guarded([&] {
        if (open.file) open.file->createDataSet("sources", files, untimed<HighFive::DataSetCreateProps>());
    });
}

void DatasetWriter::commit() {
    open_->guarded([&] {
        open_->end_trajectory();
        open_->file.reset();
    });
    append_checksum(open_->output.temporary());
    open_->output.commit();
}

}  // namespace mote

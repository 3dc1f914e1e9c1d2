#include <expat.h>
#include <fmt/format.h>

#include "io/formats/input_stream.hpp"
#include "io/formats/molecular/indexed_run.hpp"
#include "io/formats/readers.hpp"
#include "io/formats/scanning.hpp"

namespace mote {
namespace {

constexpr size_t deepest = 32;

/// The name of the first element, past declarations and comments.
std::string_view root_of(std::string_view text) {
    if (!trimmed(text.substr(0, 256)).starts_with('<')) return {};
    for (size_t at = text.find('<'); at != std::string_view::npos; at = text.find('<', at + 1)) {
        const std::string_view name = text.substr(at + 1, 32);
        if (name.find_first_of("?!") != 0) return name.substr(0, name.find_first_of(" \t\n/>"));
    }
    return {};
}

/// expat's handlers must not throw, so the first fault stops the parser and waits here.
class StateParser {
public:
    explicit StateParser(const fs::path& path) : stream_(path) {
        XML_SetUserData(parser_.get(), this);
        XML_SetElementHandler(
            parser_.get(),
            [](void* self, const char* name, const char** pairs) {
                static_cast<StateParser*>(self)->open(name, pairs);
            },
            [](void* self, const char*) { --static_cast<StateParser*>(self)->depth_; });
        XML_SetStartDoctypeDeclHandler(parser_.get(), [](void* self, const char*, const char*, const char*, int) {
            static_cast<StateParser*>(self)->stop("a DOCTYPE, whose entities are never expanded");
        });
    }

    Frame parse() {
        stream_.decode_text();
        for (bool last = false; !last;) {
            const std::string_view block = stream_.read(1U << 16U);
            last = block.empty();
            if (XML_Parse(parser_.get(), block.data(), static_cast<int>(block.size()), last ? 1 : 0) == XML_STATUS_OK)
                continue;
            stop(fmt::format("XML that is damaged or cut short: {}", XML_ErrorString(XML_GetErrorCode(parser_.get()))));
            stream_.fail(fault_, "write it again with XmlSerializer or Simulation.saveState");
        }
        if (frame_.position.empty())
            stream_.fail("expected a State with positions, found none", "ask for them: getState(positions=True)");
        for (const auto* vectors : {&frame_.velocity, &forces_}) {
            if (vectors->empty() || vectors->size() == frame_.size()) continue;
            stream_.fail(fmt::format("expected {} velocities or forces, found {}", frame_.size(), vectors->size()),
                         "write the State again");
        }
        if (!forces_.empty()) frame_.fields.push_back(field_of(force_field_name, forces_));
        return std::move(frame_);
    }

private:
    void stop(const std::string& found) {
        if (!fault_.empty()) return;
        fault_ =
            fmt::format("line {}: expected an OpenMM State, found {}", XML_GetCurrentLineNumber(parser_.get()), found);
        XML_StopParser(parser_.get(), XML_FALSE);
    }

    static std::string_view attribute(const char** pairs, std::string_view key) {
        for (; *pairs != nullptr; pairs += 2) {
            if (pairs[0] == key) return trimmed(pairs[1]);
        }
        return {};
    }

    Vec3 vector_of(std::string_view name, const char** pairs) {
        Vec3 vector;
        for (size_t axis = 0; axis < 3; ++axis) {
            const std::string_view key = std::string_view("xyz").substr(axis, 1), text = attribute(pairs, key);
            const auto value = word_as<double>(text);
            if (!value) stop(fmt::format("a {} whose {} is {:?}", name, key, text.substr(0, 40)));
            vector[axis] = static_cast<float>(value.value_or(0));
        }
        return vector;
    }

    void open(std::string_view name, const char** pairs) {
        if (++depth_ > deepest) return stop(fmt::format("elements nested more than {} deep", deepest));
        if (depth_ == 1) {
            frame_.time = word_as<double>(attribute(pairs, "time"));
            frame_.step = word_as<int64_t>(attribute(pairs, "stepCount"));
        }
        if (depth_ == 2) section_ = name;
        if (depth_ != 3) return;
        if (section_ == "PeriodicBoxVectors" && (name == "A" || name == "B" || name == "C"))
            frame_.box.edges[static_cast<size_t>(name[0] - 'A')] = vector_of(name, pairs);
        for (const auto& [section, vectors] :
             {std::pair("Positions", &frame_.position), std::pair("Velocities", &frame_.velocity),
              std::pair("Forces", &forces_)}) {
            if (section_ != section) continue;
            if (vectors->size() == most_rows) return stop("too many atoms");
            vectors->push_back(vector_of(name, pairs));
        }
    }

    InputStream stream_;
    std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser_{XML_ParserCreate("UTF-8"), XML_ParserFree};
    Frame frame_;
    std::vector<Vec3> forces_;
    std::string section_, fault_;
    size_t depth_ = 0;
};

std::unique_ptr<Source> open_state(const Probe& probe, const ReadOptions& options) {
    Frame frame = StateParser(probe.path).parse();
    options.note("a State has a box whether or not its System is periodic; it is taken as not periodic");
    if (!frame.velocity.empty())
        options.note("velocities from OpenMM's Verlet and Langevin integrators lag the positions by half a step");
    return snapshot({std::move(frame), facts_of_atoms(nanometre_units)});
}

std::unique_ptr<Source> refuse_system(const Probe& probe, const ReadOptions&) {
    refuse_input(probe.path, "expected positions, found an OpenMM System, which has none",
                 "import a State, a structure or a trajectory; 'mote prepare --system' takes a System");
}

}  // namespace

Format openmm_state_format() {
    return {"OpenMM State", [](const Probe& probe) { return root_of(probe.text) == "State"; }, open_state, true};
}

Format openmm_system_format() {
    return {"OpenMM System", [](const Probe& probe) { return root_of(probe.text) == "System"; }, refuse_system, true};
}

}  // namespace mote

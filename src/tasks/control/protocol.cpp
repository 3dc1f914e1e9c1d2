#include "tasks/control/protocol.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "core/interrupt.hpp"
#include "core/nesting.hpp"
#include "core/text.hpp"
#include "tasks/control/body.hpp"

namespace mote {
namespace {

using Message = nlohmann::ordered_json;

constexpr double largest_number = 1e18;

/// The number that prints as the float does, with the digits that it needs and no more.
double shortest(float value) { return parse_number(fmt::to_string(value)).value_or(NAN); }

std::string text_of(const Message& value) { return value.dump(-1, ' ', false, Message::error_handler_t::replace); }

[[noreturn]] void refuse(std::string_view key, std::string_view expected, const Message& value) {
    const std::string found = value.is_null()     ? "nothing"
                              : value.is_array()  ? fmt::format("a list of {}", value.size())
                              : value.is_object() ? "an object"
                                                  : text_of(value).substr(0, 40);
    throw Error(Fault::usage, fmt::format("{}: expected {}, found {}", key, expected, found),
                "docs/design-and-control.md lists the requests");
}

uint64_t whole(std::string_view key, const Message& value) {
    // Some languages write every number with a point.
    const double number = value.is_number_float() ? value.get<double>() : -1;
    if (number >= 0 && number < 1 << 24 && number == std::floor(number)) return static_cast<uint64_t>(number);
    if (!value.is_number_unsigned()) refuse(key, "a whole number of at least 0", value);
    return value.get<uint64_t>();
}

Vec3 vector(std::string_view key, const Message& value, const Scene& scene, const WorldPoint& origin = {}) {
    const auto dimension = static_cast<size_t>(scene.dimension);
    if (!value.is_array() || (value.size() != 3 && value.size() != dimension))
        refuse(key, fmt::format("a list of {} numbers", dimension), value);
    WorldPoint result{};
    for (size_t axis = 0; axis < value.size(); ++axis) {
        if (!value[axis].is_number() || std::abs(value[axis].get<double>()) > largest_number)
            refuse(key, "numbers between -1e18 and 1e18, whose squares do not overflow", value[axis]);
        result[axis] = value[axis].get<double>();
    }
    if (dimension == 2 && result[2] != 0) refuse(key, "z = 0 in a 2D scene", value[2]);
    return to_local(result, origin);
}

/// Those that the request names, or else all.
std::vector<uint32_t> particles_of(Message& request, const Scene& scene) {
    const Message& named = request["particles"];
    if (!named.is_null() && !named.is_array()) refuse("particles", "a list of particles", named);
    std::vector<uint32_t> particles(named.is_null() ? scene.size() : named.size());
    for (uint32_t k = 0; k < particles.size(); ++k)
        particles[k] = named.is_null() ? k : require_particle(scene, whole("particles", named[k]));
    return particles;
}

Message list_of(Vec3 v, const WorldPoint& origin = {}) {
    return sum_of(origin, {shortest(v.x), shortest(v.y), shortest(v.z)});
}

void describe(Session& session, Message& /*request*/, Message& reply) {
    const Scene& scene = session.scene();
    std::vector<uint32_t> prescribed;
    for (uint32_t i = 0; i < scene.size(); ++i) {
        if (scene.is_prescribed(i)) prescribed.push_back(i);
    }
    reply["particles"] = scene.size();
    reply["dimension"] = scene.dimension;
    reply["units"] = scene.units;
    reply["frame_dt"] = scene.dt;
    reply["spacing"] = shortest(scene.spacing);
    reply["gravity"] = list_of(scene.gravity);
    reply["corners"] = free_corners(scene);
    reply["prescribed"] = prescribed;
    for (const float mass : scene.mass) reply["mass"].push_back(shortest(mass));
    reply["faces"] = scene.topology.faces;
}

void state(Session& session, Message& request, Message& reply) {
    Message position = Message::array(), velocity = Message::array();
    for (const uint32_t i : particles_of(request, session.scene())) {
        position.push_back(list_of(session.state().position[i], session.scene().origin));
        velocity.push_back(list_of(session.state().velocity[i]));
    }
    reply["position"] = std::move(position);
    reply["velocity"] = std::move(velocity);
}

std::vector<Vec3> forces_of(Message& request, const Scene& scene) {
    if (!request.contains("forces") && !request.contains("particles")) return {};
    const std::vector<uint32_t> particles = particles_of(request, scene);
    const Message& given = request["forces"];
    if (!given.is_array() || given.size() != particles.size())
        refuse("forces", fmt::format("a list of {}, one for each particle", particles.size()), given);
    std::vector<Vec3> forces(scene.size());
    for (size_t k = 0; k < particles.size(); ++k) forces[particles[k]] += vector("forces", given[k], scene);
    return forces;
}

void step(Session& session, Message& request, Message& /*reply*/) {
    const uint64_t count = request.contains("count") ? whole("count", request["count"]) : 1;
    const std::vector<Vec3> forces = forces_of(request, session.scene());
    for (uint64_t k = 0; k < count && session.divergence().empty() && interrupt_signal() == 0; ++k)
        session.step(forces);
    if (!session.divergence().empty())
        throw Error(Fault::diverged, "diverged at " + session.divergence(), "reset, and pull more gently");
}

void grab(Session& session, Message& request, Message& /*reply*/) {
    session.grab(whole("particle", request["particle"]));
}

void drag(Session& session, Message& request, Message& /*reply*/) {
    const uint64_t particle = whole("particle", request["particle"]);
    session.drag(particle, vector("to", request["to"], session.scene(), session.scene().origin));
}

void release(Session& session, Message& request, Message& /*reply*/) {
    request.contains("particle") ? session.release(whole("particle", request["particle"])) : session.release_all();
}

void record(Session& session, Message& request, Message& /*reply*/) {
    if (!request["on"].is_boolean()) refuse("on", "true or false", request["on"]);
    session.record(request["on"].get<bool>());
}

struct CommandRow {
    std::string name;
    std::vector<std::string> keys;
    void (*run)(Session&, Message& request, Message& reply);
};

const std::vector<CommandRow> commands{
    {"describe", {}, describe},
    {"state", {"particles"}, state},
    {"step", {"count", "particles", "forces"}, step},
    {"grab", {"particle"}, grab},
    {"drag", {"particle", "to"}, drag},
    {"release", {"particle"}, release},
    {"reset", {}, [](Session& session, Message&, Message&) { session.reset(); }},
    {"record", {"on"}, record},
    {"quit", {}, [](Session&, Message&, Message&) {}},
};

const CommandRow& command_of(Message& request) {
    if (!request["command"].is_string()) refuse("command", "a word, such as \"step\"", request["command"]);
    const auto name = request["command"].get<std::string>();
    const auto row = std::ranges::find(commands, name, &CommandRow::name);
    if (row == commands.end()) {
        std::vector<std::string> names(commands.size());
        std::ranges::transform(commands, names.begin(), &CommandRow::name);
        throw Error(Fault::usage, fmt::format("unknown command '{}'", name), suggest(name, names));
    }
    std::vector<std::string> keys = row->keys;
    keys.insert(keys.end(), {"command", "id"});
    for (const auto& item : request.items()) {
        if (std::ranges::find(keys, item.key()) != keys.end()) continue;
        throw Error(Fault::usage, fmt::format("{}: unknown key '{}'", name, item.key()), suggest(item.key(), keys));
    }
    return *row;
}

Message parse(std::string_view line) {
    try {
        Message request = parse_json<Message>(line, "request");
        if (!request.is_object()) refuse("request", "an object", request);
        return request;
    } catch (const Error& error) {
        throw Error(Fault::usage, error.what(), error.hint());  // a bad line does not end the session
    } catch (const Message::exception& error) {
        const std::string_view what = error.what();
        throw Error(Fault::usage, fmt::format("expected JSON: {:.200}", what.substr(what.find(']') + 2)),
                    R"(send one object on each line, such as {"command": "step"})");
    }
}

}  // namespace

Reply answer(Session& session, std::string_view line) {
    Message reply{{"ok", true}, {"frame", 0}, {"time", 0}, {"recording", false}};
    bool quit = false;
    try {
        Message request = parse(line);
        if (request.contains("id")) {
            const Message& id = request["id"];
            if (!id.is_string() && !id.is_number_integer()) refuse("id", "text or a whole number", id);
            reply["id"] = id;
        }
        const CommandRow& command = command_of(request);
        command.run(session, request, reply);
        quit = command.name == "quit";
    } catch (const Error& error) {
        if (error.fault() != Fault::usage && error.fault() != Fault::diverged) throw;
        reply["ok"] = false;
        reply["error"] = error.what();
        reply["hint"] = error.hint();
    }
    reply["frame"] = session.frame();
    reply["time"] = shortest(static_cast<float>(static_cast<double>(session.frame()) * session.scene().dt));
    reply["recording"] = session.recording();
    if (!session.divergence().empty()) reply["diverged"] = true;
    return {text_of(reply), quit};
}

}  // namespace mote

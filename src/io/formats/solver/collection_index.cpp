#include <expat.h>
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/inputs.hpp"
#include "core/nesting.hpp"
#include "core/text.hpp"
#include "io/formats/scanning.hpp"
#include "io/formats/solver/collection.hpp"
#include "io/formats/solver/vtk_outline.hpp"

namespace mote {
namespace {

constexpr size_t largest_index = 64U << 20U;

/// As the file spells them.
struct Entry {
    std::string file, time;
};

[[noreturn]] void bad_index(const Probe& probe, const std::string& problem) {
    refuse_input(probe.path, problem, "mend the list, or import the files that it lists");
}

void on_element(void* entries, const char* name, const char** attributes) {
    if (name != std::string_view("DataSet") && name != std::string_view("Piece")) return;
    Entry& entry = static_cast<std::vector<Entry>*>(entries)->emplace_back();
    for (; *attributes != nullptr; attributes += 2) {
        const std::string_view key = attributes[0];
        if (key == "file" || key == "Source") entry.file = attributes[1];
        if (key == "timestep") entry.time = attributes[1];
    }
}

std::vector<Entry> xml_entries(const Probe& probe, std::string_view text, const ReadOptions& options) {
    const std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser(XML_ParserCreate("UTF-8"),
                                                                              XML_ParserFree);
    std::vector<Entry> entries;
    XML_SetUserData(parser.get(), &entries);
    XML_SetStartElementHandler(parser.get(), on_element);
    if (XML_Parse(parser.get(), std::to_address(text.begin()), static_cast<int>(text.size()), 1) == XML_STATUS_OK)
        return entries;
    const XML_Error error = XML_GetErrorCode(parser.get());
    if (!is_pvd(probe) || (error != XML_ERROR_NO_ELEMENTS && error != XML_ERROR_UNCLOSED_TOKEN)) {
        bad_index(probe, fmt::format("line {}: expected whole XML: {}", XML_GetCurrentLineNumber(parser.get()),
                                     XML_ErrorString(error)));
    }
    options.warn(fmt::format("{}: the list is truncated after {} files", probe.path.string(), entries.size()));
    return entries;
}

std::vector<Entry> json_entries(const Probe& probe, std::string_view text) {
    using Json = nlohmann::json;
    std::vector<Entry> entries;
    try {
        const Json index = parse_json<Json>(text, probe.path.string(), nullptr, true, true);
        for (const Json& file : index.at("files")) {
            const Json time = file.value("time", Json(""));
            entries.push_back(
                {file.at("name").get<std::string>(), time.is_string() ? time.get<std::string>() : time.dump()});
        }
    } catch (const Json::exception& error) {
        bad_index(probe, fmt::format("expected JSON with the name and time of each file: {}", error.what()));
    }
    return entries;
}

}  // namespace

bool is_pvd(const Probe& probe) { return xml_vtk_type(probe.text) == "Collection"; }

bool is_parallel_vtk(const Probe& probe) {
    const std::string_view type = xml_vtk_type(probe.text);
    return type == "PPolyData" || type == "PUnstructuredGrid";
}

bool is_series_index(const Probe& probe) {
    return trimmed(probe.text).starts_with('{') &&
           (probe.text.find("\"file-series-version\"") != std::string::npos || probe.path.extension() == ".series");
}

std::vector<IndexEntry> read_index(const Probe& probe, const ReadOptions& options) {
    const std::string text = read_whole(probe);
    if (text.size() > largest_index) bad_index(probe, "expected a list of at most 64 MB, found a larger one");
    std::vector<IndexEntry> entries;
    for (Entry& entry :
         is_series_index(probe) ? json_entries(probe, text) : xml_entries(probe, trimmed(text), options)) {
        if (entry.file.empty()) continue;
        std::ranges::replace(entry.file, '\\', '/');
        entries.push_back({probe.path.parent_path() / entry.file, parse_number(entry.time)});
        note_input(entries.back().file);  // also a frame that is left out
        if (!entry.time.empty() && !entries.back().time) {
            bad_index(probe, fmt::format("expected a number as the time of {}, found {}", excerpt(entry.file),
                                         excerpt(entry.time)));
        }
        if (entries.back().time.has_value() != entries[0].time.has_value())
            bad_index(probe, "expected a time for every file, found one for some");
    }
    if (entries.empty()) bad_index(probe, "expected a list of files, found an empty one");
    return entries;
}

}  // namespace mote

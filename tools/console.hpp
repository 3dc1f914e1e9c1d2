#pragma once

#include <nlohmann/json_fwd.hpp>
#include <set>
#include <string>

#include "core/stopwatch.hpp"

namespace mote {

using Json = nlohmann::ordered_json;

/// Results go to stdout; progress, notes, warnings and errors to stderr.
class Console {
public:
    bool json = false, quiet = false;

    /// Each distinct note or warning is shown once. Warnings show even when quiet.
    void note(const std::string& text);
    void warn(const std::string& text);

    const std::set<std::string>& warnings() const { return warnings_; }

    /// A bar on a terminal; otherwise a plain line at each tenth.
    void progress(const std::string& task, double fraction, const std::string& detail);
    void progress(const std::string& task, size_t done, size_t count, const std::string& detail) {
        progress(task, static_cast<double>(done) / static_cast<double>(count), detail);
    }

    /// Prints one of the two forms. The object also gets the key "warnings".
    void result(Json object, const std::string& text);

    /// Returns `code`.
    int failure(const std::string& message, const std::string& hint, int code);

private:
    void line(const std::string& text);
    void clear_bar();

    std::set<std::string> notes_, warnings_;
    Stopwatch clock_;
    double last_drawn_ = -1;
    int last_tenth_ = -1;
    bool bar_visible_ = false;
};

}  // namespace mote

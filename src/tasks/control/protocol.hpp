#pragma once

#include <string>
#include <string_view>

#include "tasks/control/session.hpp"

namespace mote {

struct Reply {
    std::string line;  ///< one JSON object, without a line end
    bool quit = false;
};

/// Carries out a request, which is one JSON object (see docs/design-and-control.md). A bad one gets an error as its
/// reply and changes nothing. Only what ends the session is thrown, such as a full disk.
Reply answer(Session& session, std::string_view request);

}  // namespace mote

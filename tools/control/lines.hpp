#pragma once

#include <functional>

#include "tasks/control/session.hpp"

namespace mote {

/// Answers each line of stdin with one on stdout, until `quit`, the end of either, or a signal. Then it calls `finish`,
/// before the reply to `quit`, so that a client which has that reply can open the recording.
void serve_lines(Session& session, const std::function<void()>& finish);

}  // namespace mote

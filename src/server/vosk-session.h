#pragma once

#include <functional>
#include <optional>

#include "server/connection.h"
#include "server/live-recognizer.h"

namespace ossicle {

/// Speaks Vosk's protocol until the client sends eof, and closes the WebSocket. If the client has
/// to be refused instead, it first gets the result of all that it has sent, and then the reason,
/// which is also returned. It calls `on_end` when it has done with the recognizer, before it sends
/// its last messages. Throws ConnectionLost.
std::optional<Refusal> RunVoskSession(
    WebSocket& socket, LiveRecognizer& recognizer, const ServerOptions& options,
    const std::function<void()>& on_end = [] {});

}  // namespace ossicle

#pragma once

#include <functional>
#include <string_view>

namespace ossicle {

/// Receives a message in place of standard error. `severity` is "WARNING", "LOG" or "VLOG".
using LogHandler = std::function<void(std::string_view severity, std::string_view message)>;

/// While it lives, all that this thread logs goes to `handler`, which must outlive it, or nowhere
/// if that is empty. Other threads are not affected, so each holder of a library can have its own.
/// What the handler itself logs goes to standard error.
class ScopedLogHandler {
 public:
  explicit ScopedLogHandler(const LogHandler& handler);
  explicit ScopedLogHandler(LogHandler&&) = delete;
  ~ScopedLogHandler();
  ScopedLogHandler(const ScopedLogHandler&) = delete;
  ScopedLogHandler& operator=(const ScopedLogHandler&) = delete;

 private:
  const LogHandler* outer_;
};

}  // namespace ossicle

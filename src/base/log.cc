#include "base/log.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <mutex>

#include "base/log-handler.h"
#include "base/text.h"

namespace ossicle {
namespace {

constexpr std::string_view kEraseLine = "\r\033[K";

struct LogState {
  std::mutex mutex;
  std::string program = "ossicle";
  std::string rank;
  int verbosity = 0;
  bool status_shown = false;
};

LogState& State() {
  static LogState state;
  return state;
}

void WriteAll(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(descriptor, text.data(), text.size());
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) return;  // There is nowhere left to complain.
    text.remove_prefix(written);
  }
}

int TerminalDescriptor() {
  static const int descriptor = [] {
    const char* named = std::getenv("OSSICLE_PROGRESS_FD");
    const int wanted = TryParse<int>(named != nullptr ? named : "").value_or(STDERR_FILENO);
    return isatty(wanted) != 0 ? wanted : -1;
  }();
  return descriptor;
}

thread_local const LogHandler* current_handler = nullptr;

void WriteToStandardError(std::string_view severity, std::string_view message) {
  WriteLine(fmt::format("{} ({}{}) {}", severity, State().program, State().rank, message));
}

}  // namespace

ScopedLogHandler::ScopedLogHandler(const LogHandler& handler)
    : outer_(std::exchange(current_handler, &handler)) {}

ScopedLogHandler::~ScopedLogHandler() { current_handler = outer_; }

void SetProgramName(std::string name) { State().program = std::move(name); }
void SetVerbosity(int level) { State().verbosity = level; }
int Verbosity() { return State().verbosity; }
void SpeakAsFollower(int rank) { State().rank = fmt::format(", rank {}", rank); }
bool IsFollower() { return !State().rank.empty(); }

void WriteLine(std::string_view line) {
  const std::lock_guard lock(State().mutex);
  if (std::exchange(State().status_shown, false)) WriteAll(TerminalDescriptor(), kEraseLine);
  WriteAll(STDERR_FILENO, fmt::format("{}\n", line));
}

void WriteMessage(std::string_view severity, std::string_view message) {
  if (current_handler == nullptr) return WriteToStandardError(severity, message);
  const LogHandler& handler = *current_handler;
  const LogHandler standard_error = WriteToStandardError;
  const ScopedLogHandler within_handler(standard_error);
  if (handler) handler(severity, message);
}

int StatusWidth() {
  if (TerminalDescriptor() < 0 || IsFollower()) return 0;
  winsize size{};
  return ioctl(TerminalDescriptor(), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

void ShowStatus(std::string_view status) {
  const int width = StatusWidth();
  const std::lock_guard lock(State().mutex);
  if (width == 0 || (status.empty() && !State().status_shown)) return;
  WriteAll(TerminalDescriptor(), fmt::format("{}{}", kEraseLine, status.substr(0, width - 1)));
  State().status_shown = !status.empty();
}

}  // namespace ossicle

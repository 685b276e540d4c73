#include "train/stop-signal.h"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace ossicle {
namespace {

std::atomic<bool> requested = false;

}  // namespace

void InstallStopHandler() {
  struct sigaction action = {};
  action.sa_handler = [](int) { requested = true; };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGUSR1, SIGUSR2}) sigaction(signal, &action, nullptr);
}

bool StopWasRequested() { return requested; }

}  // namespace ossicle

#include "checkpoint/run-lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "base/error.h"
#include "base/host.h"
#include "base/log.h"

namespace ossicle {

RunLock::RunLock(std::string path, const std::string& place, double patience)
    : path_(std::move(path)) {
  // A network file system keeps the lock of a host that has crashed for about a minute and a half.
  patience = std::max(patience, 120.0);
  const std::string here = " on " + HostName();
  for (int seconds = 0; !TryLock(); ++seconds) {
    std::string holder;
    std::getline(std::ifstream(path_), holder);
    if (holder.empty() || holder.ends_with(here) || seconds >= patience) {
      throw Error(
          "another run{} is writing to {}. If they are tasks of a job array, each would do all of "
          "the work: start one MPI job instead, as --num-gpus of steps/train_ctc_parallel.sh does. "
          "If its host has crashed, remove {}.",
          holder.empty() ? "" : fmt::format(" ({})", holder), place, path_);
    }
    if (seconds == 0) Log("waiting for {} to let go of {}.", holder, place);
    sleep(1);
  }
  // Only to make a refusal clearer, so failing to write it costs nothing.
  if (ftruncate(descriptor_, 0) == 0) {
    dprintf(descriptor_, "process %d%s\n", getpid(), here.c_str());
  }
}

bool RunLock::TryLock() {
  descriptor_ = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor_ < 0) throw Error("cannot write to {}: {}.", path_, std::strerror(errno));
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) {
    Warn("cannot lock {}: {}. Take care that no other run writes there.", path_,
         std::strerror(errno));
    return true;
  }
  close(descriptor_);
  return false;
}

RunLock::~RunLock() {
  unlink(path_.c_str());
  close(descriptor_);
}

}  // namespace ossicle

#pragma once

#include <string>

namespace ossicle {

/// Keeps a second run from writing to the same place. The system lets go of the lock when the
/// process ends in any way, so a file that is left behind blocks nothing.
class RunLock {
 public:
  /// Locks the file `path`, on behalf of `place`. Throws an Error that names the holder. One on
  /// another host is first given two minutes to end, or `patience` seconds if that is longer.
  RunLock(std::string path, const std::string& place, double patience = 0);
  ~RunLock();
  RunLock(const RunLock&) = delete;
  RunLock& operator=(const RunLock&) = delete;

 private:
  /// False if another process has it.
  bool TryLock();

  std::string path_;
  int descriptor_ = -1;
};

}  // namespace ossicle

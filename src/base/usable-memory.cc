#include "base/usable-memory.h"

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>

namespace ossicle {
namespace {

/// The rest of the first line that begins with `prefix`, or an empty string.
std::string ReadField(const std::filesystem::path& path, const std::string& prefix) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(prefix)) return line.substr(prefix.size());
  }
  return "";
}

}  // namespace

int64_t UsableMemory(const std::filesystem::path& root) {
  const std::string kilobytes = ReadField(root / "proc/meminfo", "MemAvailable:");
  int64_t bytes =
      kilobytes.empty() ? std::numeric_limits<int64_t>::max() : 1024 * std::stoll(kilobytes);
  // The limit of any group above this process's own holds too.
  for (std::filesystem::path group = ReadField(root / "proc/self/cgroup", "0::/");;
       group = group.parent_path()) {
    int64_t limit = 0;
    if (std::ifstream(root / "sys/fs/cgroup" / group / "memory.max") >> limit) {
      bytes = std::min(bytes, limit);
    }
    if (!group.has_relative_path()) return bytes;
  }
}

}  // namespace ossicle

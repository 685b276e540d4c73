#include "base/usable-memory.h"

#include <gtest/gtest.h>

#include <filesystem>

#include "support/files.h"

namespace ossicle {
namespace {

TEST(UsableMemoryTest, IsTheLeastOfTheHostsAndEveryEnclosingGroups) {
  const TemporaryFolder root;
  std::filesystem::create_directories(root.Path("proc/self"));
  std::filesystem::create_directories(root.Path("sys/fs/cgroup/job/step"));
  root.Write("proc/meminfo", "MemTotal:   90 kB\nMemAvailable:   50 kB\n");
  EXPECT_EQ(UsableMemory(root.Path()), 51200);

  root.Write("proc/self/cgroup", "0::/job/step\n");
  root.Write("sys/fs/cgroup/job/step/memory.max", "max\n");
  root.Write("sys/fs/cgroup/job/memory.max", "4096\n");
  EXPECT_EQ(UsableMemory(root.Path()), 4096);

  root.Write("proc/self/cgroup", "0::/\n");
  root.Write("sys/fs/cgroup/memory.max", "8192\n");
  EXPECT_EQ(UsableMemory(root.Path()), 8192);
}

}  // namespace
}  // namespace ossicle

#include "io/mapped-file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <list>
#include <mutex>

#include "base/error.h"

namespace ossicle {
namespace {

struct Mapping {
  std::string name;
  int descriptor = -1;
  struct stat opened {};
  char* address = nullptr;
  bool lost_pages = false;

  size_t size() const { return opened.st_size; }

  bool Holds(const void* place) const { return place >= address && place < address + size(); }

  void RequireIntact() const {
    struct stat now {};
    if (!lost_pages && fstat(descriptor, &now) == 0 && now.st_size == opened.st_size &&
        now.st_mtim.tv_sec == opened.st_mtim.tv_sec &&
        now.st_mtim.tv_nsec == opened.st_mtim.tv_nsec) {
      return;
    }
    throw Error(
        "{} changed while this program was using it. Run this again. To replace a file that is in "
        "use, write the new one under another name, and rename it with mv.",
        name);
  }
};

struct Registry {
  std::mutex mutex;
  std::list<Mapping> mappings;
  struct sigaction earlier_handler {};
};

Registry& TheRegistry() {
  static Registry registry;
  return registry;
}

/// Puts zeros in the place of the mapping that holds `address`. False if none does.
bool ReplaceWithZeros(const void* address) {
  // This handler may lock: the fault is the thread's own, and no holder of the lock reads a page.
  const std::lock_guard guard(TheRegistry().mutex);
  for (Mapping& mapping : TheRegistry().mappings) {
    if (!mapping.Holds(address)) continue;
    mapping.lost_pages = true;
    return mmap(mapping.address, mapping.size(), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
                -1, 0) != MAP_FAILED;
  }
  return false;
}

void OnBusError(int signal_number, siginfo_t* info, void* context) {
  if (info->si_code == BUS_ADRERR && ReplaceWithZeros(info->si_addr)) return;
  const struct sigaction& earlier = TheRegistry().earlier_handler;
  if (earlier.sa_handler == SIG_DFL || earlier.sa_handler == SIG_IGN) {
    sigaction(signal_number, &earlier, nullptr);
    std::raise(signal_number);
  } else if ((earlier.sa_flags & SA_SIGINFO) != 0) {
    earlier.sa_sigaction(signal_number, info, context);
  } else {
    earlier.sa_handler(signal_number);
  }
}

void HandleBusErrors() {
  struct sigaction action {};
  action.sa_sigaction = OnBusError;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, &TheRegistry().earlier_handler);
}

void Unmap(const Mapping* mapping) {
  const std::lock_guard guard(TheRegistry().mutex);
  munmap(mapping->address, mapping->size());
  close(mapping->descriptor);
  TheRegistry().mappings.remove_if([&](const Mapping& other) { return &other == mapping; });
}

const Mapping* Map(int descriptor, const std::string& name) {
  Mapping mapping{.name = name, .descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, 0)};
  void* address = MAP_FAILED;
  if (mapping.descriptor >= 0 && fstat(descriptor, &mapping.opened) == 0) {
    // Pages that are never written are shared all the same, and more file systems allow this.
    address = mmap(nullptr, mapping.size(), PROT_READ, MAP_PRIVATE, descriptor, 0);
  }
  if (address == MAP_FAILED) {
    const int cause = errno;
    close(mapping.descriptor);
    throw Error("cannot map {} into memory: {}.", name, std::strerror(cause));
  }
  mapping.address = static_cast<char*>(address);
  const std::lock_guard guard(TheRegistry().mutex);
  return &TheRegistry().mappings.emplace_back(std::move(mapping));
}

}  // namespace

SharedBytes MapFile(int descriptor, const std::string& name) {
  static std::once_flag once;
  std::call_once(once, HandleBusErrors);
  const std::shared_ptr<const Mapping> mapping(Map(descriptor, name), Unmap);
  return {{mapping->address, mapping->size()}, mapping};
}

void ReleaseMappedPages(std::span<const std::byte> bytes) {
  // A fault maps the pages around it too, up to a huge page of them.
  constexpr size_t kFaultAround = size_t{2} << 20;
  const std::lock_guard guard(TheRegistry().mutex);
  for (const Mapping& mapping : TheRegistry().mappings) {
    if (!mapping.Holds(bytes.data())) continue;
    const size_t offset = reinterpret_cast<const char*>(bytes.data()) - mapping.address;
    const size_t first = offset / kFaultAround * kFaultAround;
    const size_t end = std::min(offset + bytes.size() + kFaultAround, mapping.size());
    madvise(mapping.address + first, end - first, MADV_DONTNEED);
  }
}

void RequireMappingIntact(const void* address) {
  const std::lock_guard guard(TheRegistry().mutex);
  for (const Mapping& mapping : TheRegistry().mappings) {
    if (mapping.Holds(address)) mapping.RequireIntact();
  }
}

void RequireMappedFilesIntact() {
  const std::lock_guard guard(TheRegistry().mutex);
  for (const Mapping& mapping : TheRegistry().mappings) mapping.RequireIntact();
}

}  // namespace ossicle

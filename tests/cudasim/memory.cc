#include "cudasim/memory.h"

#include <cstring>
#include <utility>

#include "cudasim/fault.h"

namespace cudasim {
namespace {

constexpr size_t kFreedToRemember = 64;

bool IsPoison(std::span<const std::byte> bytes) {
  return bytes.empty() ||
         (bytes[0] == kPoison && std::memcmp(bytes.data(), &bytes[0] + 1, bytes.size() - 1) == 0);
}

void CheckMargins(const GuardedPages& memory) {
  const size_t before = memory.data().data() - memory.pages().data();
  const size_t size = memory.data().size();
  if (!IsPoison(memory.pages().first(before))) {
    Fault("out of bounds: a write just before an allocation of {} bytes", size);
  }
  if (!IsPoison(memory.pages().subspan(before + size))) {
    Fault("out of bounds: a write just after an allocation of {} bytes", size);
  }
}

ptrdiff_t Offset(const void* address, std::span<const std::byte> bytes) {
  return static_cast<const std::byte*>(address) - bytes.data();
}

}  // namespace

void* Memory::Allocate(int device, size_t size, bool poisoned) {
  // The key is known only once the pages are mapped.
  auto node = allocations_.extract(allocations_.try_emplace(nullptr, device, size).first);
  const GuardedPages& memory = node.mapped().memory;
  node.key() = memory.mapping().data();
  allocations_.insert(std::move(node));
  Poison({memory.pages().data(), memory.data().data()});
  if (poisoned) Poison(memory.data());
  Poison({memory.data().data() + size, memory.pages().data() + memory.pages().size()});
  if (device != kHost) memory.Allow(false);
  return memory.data().data();
}

void Memory::Free(const Allocation& allocation) {
  if (allocation.device == kHost) CheckMargins(allocation.memory);
  allocation.memory.Discard();
  freed_.push_back(allocation.memory.mapping().data());
  allocations_.at(freed_.back()).freed = true;
  if (freed_.size() > kFreedToRemember) {
    allocations_.erase(freed_.front());
    freed_.pop_front();
  }
}

size_t Memory::BytesInUse(int device) const {
  size_t total = 0;
  for (const auto& [start, allocation] : allocations_) {
    if (allocation.device == device && !allocation.freed) total += allocation.memory.data().size();
  }
  return total;
}

const Allocation* Memory::Find(const void* address) const {
  const auto entry = allocations_.lower_bound(address);
  if (entry == allocations_.end()) return nullptr;
  const std::span mapping = entry->second.memory.mapping();
  return Offset(address, mapping) < std::ssize(mapping) ? &entry->second : nullptr;
}

void Memory::Require(int device, const void* start, size_t size, const char* what) const {
  const Allocation* allocation = Find(start);
  if (allocation == nullptr || allocation->device != device) {
    Fault("{} is not in the memory of {}", what,
          device == kHost ? "the host" : fmt::format("device {}", device));
  }
  if (allocation->freed) Fault("{} is in freed memory", what);
  const std::span data = allocation->memory.data();
  const ptrdiff_t offset = Offset(start, data);
  if (offset < 0 || offset + size > data.size()) {
    Fault("out of bounds: {} takes {} bytes from byte {} of an allocation of {}", what, size,
          offset, data.size());
  }
}

void Memory::OpenFor(int device) {
  if (device == open_device_) return;
  for (const auto& [start, allocation] : allocations_) {
    if (allocation.freed || allocation.device == kHost) continue;
    if (allocation.device == device) allocation.memory.Allow(true);
    if (allocation.device == open_device_) {
      CheckMargins(allocation.memory);
      allocation.memory.Allow(false);
    }
  }
  open_device_ = device;
}

std::string Memory::Explain(const void* address) const {
  const Allocation* allocation = Find(address);
  if (allocation == nullptr) {
    return open_device_ == kHost ? "" : fmt::format("out of bounds: an access at {}", address);
  }
  if (allocation->freed) return "an access to freed memory";
  const std::span data = allocation->memory.data();
  const ptrdiff_t offset = Offset(address, data);
  if (offset < 0 || offset >= std::ssize(data)) {
    return fmt::format("out of bounds: an access at byte {} of an allocation of {}", offset,
                       data.size());
  }
  return fmt::format("{} touched the memory of device {}",
                     open_device_ == kHost ? "the host" : "another device", allocation->device);
}

}  // namespace cudasim

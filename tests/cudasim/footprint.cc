#include "cudasim/footprint.h"

#include <algorithm>

namespace cudasim {

Footprint::Page& Footprint::PageOf(uintptr_t sector, const void* address) {
  const uintptr_t number = sector / kPageSectors;
  Page*& recent = recent_[(number + number / recent_.size()) % recent_.size()];
  if (recent != nullptr && recent->number == number) return *recent;
  const auto [entry, is_new] = pages_.try_emplace(number);
  recent = &entry->second;
  if (is_new) {
    recent->number = number;
    const Allocation* allocation = memory_.Find(address);
    if (allocation != nullptr && allocation->device != kHost) recent->allocation = allocation;
  }
  return *recent;
}

void Footprint::Note(const void* address, size_t size, bool is_store) {
  const auto start = reinterpret_cast<uintptr_t>(address);
  for (uintptr_t sector = start / kSectorBytes; sector * kSectorBytes < start + size; ++sector) {
    Page& page = PageOf(sector, address);
    if (page.allocation == nullptr) return;
    const size_t place = sector % kPageSectors;
    if (!(is_store ? page.written : page.cached)[place]) ++transfers_;
    page.cached[place] = true;
    if (is_store) page.written[place] = true;
  }
}

void Footprint::ZeroWhatWasWritten() const {
  for (const auto& [number, page] : pages_) {
    if (page.written.none()) continue;
    const std::span<std::byte> data = page.allocation->memory.data();
    const auto clamped = [&](uintptr_t sector) {
      const auto offset =
          static_cast<ptrdiff_t>(sector * kSectorBytes - reinterpret_cast<uintptr_t>(data.data()));
      return data.begin() + std::clamp<ptrdiff_t>(offset, 0, std::ssize(data));
    };
    for (size_t place = 0; place < kPageSectors; ++place) {
      const uintptr_t sector = number * kPageSectors + place;
      if (page.written[place]) std::fill(clamped(sector), clamped(sector + 1), std::byte{0});
    }
  }
}

}  // namespace cudasim

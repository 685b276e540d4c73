// With -fsanitize=thread, GCC calls these before every load and store. They stand in for the
// sanitizer's own library, which is not linked.

#include <cstddef>
#include <cstdint>

#include "cudasim/ledger.h"

namespace {

/// Most accesses are to the stack, and guard pages keep every allocation far from that.
void Note(const void* address, size_t size, bool is_store) {
  constexpr uintptr_t kNear = 1 << 16;
  const auto frame = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  if (reinterpret_cast<uintptr_t>(address) - frame >= kNear)
    cudasim::NoteAccess(address, size, is_store);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are the compiler's.
extern "C" {

#define DEFINE_HOOKS(size)                                              \
  void __tsan_read##size(void* address) { Note(address, size, false); } \
  void __tsan_write##size(void* address) { Note(address, size, true); }

DEFINE_HOOKS(1)
DEFINE_HOOKS(2)
DEFINE_HOOKS(4)
DEFINE_HOOKS(8)
DEFINE_HOOKS(16)

void __tsan_read_range(void* address, size_t size) { Note(address, size, false); }
void __tsan_write_range(void* address, size_t size) { Note(address, size, true); }

void __tsan_init() {}
void __tsan_vptr_update(void*, void*) {}

/// For the guard of a static variable.
char __tsan_atomic8_load(const char* address, int) {
  return __atomic_load_n(address, __ATOMIC_SEQ_CST);
}
}
// NOLINTEND(readability-identifier-naming)

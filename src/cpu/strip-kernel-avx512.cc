// The StripKernels for AVX-512 and AMX. Their special instructions are written as assembly: GCC 12
// copies the sums around each of its intrinsics for dot products, and those for tiles do not tell
// it which memory they read.

#ifdef __x86_64__

#include <hwy/base.h>

#include <array>
#include <cstring>
#include <type_traits>
#include <utility>

#include "cpu/strip-kernel.h"

HWY_PUSH_ATTRIBUTES("avx512f")

#include "cpu/strip-kernel-inl.h"
// The order matters.
#include "cpu/amx-kernel-inl.h"

namespace ossicle::cpu {
namespace {

struct Int8 : Vectors<16> {
  using Sums = Ints;
  static constexpr size_t kRows = 8, kStrips = 3;

  [[gnu::always_inline]] static Sums Dot(Sums sums, Ints a, Ints b) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
  }
};

struct Bf16 : Vectors<16> {
  using Sums = Floats;
  static constexpr size_t kRows = 8, kStrips = 3;

  [[gnu::always_inline]] static Sums Dot(Sums sums, Ints a, Ints b) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
  }
};

struct Tiles {
  static void Configure(const TileConfig& config) { asm volatile("ldtilecfg %0" : : "m"(config)); }
  static void Release() { asm volatile("tilerelease"); }

  template <int kTile>
  static void Zero() {
    asm volatile("tilezero %%tmm%c0" : : "i"(kTile));
  }
  template <int kTile>
  static void Load(const void* from, size_t stride) {
    asm volatile("tileloadd (%0,%1,1), %%tmm%c2" : : "r"(from), "r"(stride), "i"(kTile) : "memory");
  }
  template <int kTile>
  static void Store(void* to, size_t stride) {
    asm volatile("tilestored %%tmm%c2, (%0,%1,1)" : : "r"(to), "r"(stride), "i"(kTile) : "memory");
  }
  template <int kSums, int kA, int kB>
  static void DotInt8() {
    asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(kSums), "i"(kA), "i"(kB));
  }
  template <int kSums, int kA, int kB>
  static void DotBf16() {
    asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(kSums), "i"(kA), "i"(kB));
  }
};

// Half of the second cache of a core with AMX, which must use each weight often to be kept busy.
constexpr size_t kAmxBlockBytes = size_t{1} << 20;

}  // namespace

const StripKernel kAmxInt8 = {"AMX", DataType::kInt8, AmxKernel<Tiles, Int8>::Multiply,
                              /*saturates=*/false, kAmxBlockBytes};
const StripKernel kAmxBf16 = {"AMX", DataType::kBFloat16, AmxKernel<Tiles, Bf16>::Multiply,
                              /*saturates=*/false, kAmxBlockBytes};
const StripKernel kAvx512Int8 = {"AVX-512 VNNI", DataType::kInt8, MultiplyStrips<Int8>};
const StripKernel kAvx512Bf16 = {"AVX-512 BF16", DataType::kBFloat16, MultiplyStrips<Bf16>};

}  // namespace ossicle::cpu

HWY_POP_ATTRIBUTES

#endif

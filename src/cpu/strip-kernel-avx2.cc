// The StripKernels for AVX2.

#ifdef __x86_64__

#include <hwy/base.h>
#include <immintrin.h>

#include <array>
#include <cstring>
#include <type_traits>
#include <utility>

#include "cpu/strip-kernel.h"

HWY_PUSH_ATTRIBUTES("avx2,fma")

#include "cpu/strip-kernel-inl.h"

namespace ossicle::cpu {
namespace {

struct Int8 : Vectors<8> {
  using Sums = Ints;
  static constexpr size_t kRows = 4, kStrips = 1;

  [[gnu::always_inline]] static Sums Dot(Sums sums, Ints a, Ints b) {
    const __m256i pairs = _mm256_maddubs_epi16(__m256i(a), __m256i(b));
    return sums + Ints(_mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
  }
};

/// The assembler knows this instruction without the compiler's being told to use it.
struct VnniInt8 : Int8 {
  [[gnu::always_inline]] static Sums Dot(Sums sums, Ints a, Ints b) {
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(a), "x"(b));
    return sums;
  }
};

}  // namespace

const StripKernel kAvxVnniInt8 = {"AVX-VNNI", DataType::kInt8, MultiplyStrips<VnniInt8>};
const StripKernel kAvx2Int8 = {"AVX2", DataType::kInt8, MultiplyStrips<Int8>, /*saturates=*/true};
const StripKernel kAvx2Bf16 = {"AVX2", DataType::kBFloat16, MultiplyStrips<WideningBf16<8>>};

}  // namespace ossicle::cpu

HWY_POP_ATTRIBUTES

#endif

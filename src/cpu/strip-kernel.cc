// The portable StripKernels, and the choice among all.

#include "cpu/strip-kernel.h"

#include <hwy/targets.h>

#include <array>
#include <cstring>
#include <type_traits>
#include <utility>

#ifdef __x86_64__
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

#include "cpu/strip-kernel-inl.h"

namespace ossicle::cpu {
namespace {

struct PortableInt8 : Vectors<4> {
  using Sums = Ints;
  static constexpr size_t kRows = 2, kStrips = 1;

  static Sums Dot(Sums sums, Ints a, Ints b) {
#pragma GCC unroll 4
    for (int shift = 0; shift < 32; shift += 8) {
      sums += (a >> shift & 0xFF) * (Ints(Words(b) << (24 - shift)) >> 24);
    }
    return sums;
  }
};

const StripKernel kPortableInt8 = {"portable", DataType::kInt8, MultiplyStrips<PortableInt8>};
const StripKernel kPortableBf16 = {"portable", DataType::kBFloat16,
                                   MultiplyStrips<WideningBf16<4>>};

#ifdef __x86_64__

/// What Highway does not report.
struct Extensions {
  bool avx512_vnni = false, avx512_bf16 = false, avx_vnni = false, amx = false;

  Extensions() {
    unsigned subleaves = 0, eax = 0, ebx = 0, ecx = 0, edx = 0;
    if (__get_cpuid_count(7, 0, &subleaves, &ebx, &ecx, &edx) == 0) return;
    avx512_vnni = ecx >> 11 & 1;
    amx = (edx >> 22 & 1) && (edx >> 24 & 1) && (edx >> 25 & 1);  // bf16, tiles and int8
    if (subleaves == 0) return;
    __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx);
    avx_vnni = eax >> 4 & 1;
    avx512_bf16 = eax >> 5 & 1;
  }
};

/// Linux kills a process that uses the tiles without asking. It refuses if it is older than 5.16,
/// or if a thread's signal stack is too small for them.
bool MayUseTiles() {
  constexpr int kRequestPermission = 0x1023;  // ARCH_REQ_XCOMP_PERM
  constexpr int kTileData = 18;               // XFEATURE_XTILEDATA
  static const bool granted = syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
  return granted;
}

#endif

}  // namespace

std::vector<const StripKernel*> SupportedKernels(DataType type) {
  std::vector<const StripKernel*> kernels;
  const auto offer = [&](const StripKernel& kernel, bool supported) {
    if (supported && kernel.type == type) kernels.push_back(&kernel);
  };
#ifdef __x86_64__
  static const Extensions has;
  // Highway also knows whether the system saves the registers, and whether they are disabled.
  const int64_t targets = hwy::SupportedTargets();
  const bool avx512 = (targets & HWY_AVX3) != 0;
  const bool avx2 = (targets & HWY_AVX2) != 0;
  const bool amx = avx512 && has.amx && MayUseTiles();
  offer(kAmxInt8, amx);
  offer(kAmxBf16, amx);
  offer(kAvx512Int8, avx512 && has.avx512_vnni);
  offer(kAvx512Bf16, avx512 && has.avx512_bf16);
  offer(kAvxVnniInt8, avx2 && has.avx_vnni);
  offer(kAvx2Int8, avx2);
  offer(kAvx2Bf16, avx2);
#endif
  offer(kPortableInt8, true);
  offer(kPortableBf16, true);
  return kernels;
}

bool BeatsFp32(DataType type) {
  const StripKernel* best = SupportedKernels(type).front();
  if (type == DataType::kInt8) return best != &kPortableInt8;
#ifdef __x86_64__
  // Intel's cores do no more of AVX-512's products in bf16 than in fp32.
  return best == &kAmxBf16 || (best == &kAvx512Bf16 && __builtin_cpu_is("amd"));
#else
  return false;
#endif
}

}  // namespace ossicle::cpu

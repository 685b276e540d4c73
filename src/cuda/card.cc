#include "cuda/card.h"

#include "base/error.h"
#include "cuda/element-ops.h"

namespace ossicle::cuda {
namespace {

std::string FormatUuid(const cudaUUID_t& uuid) {
  std::string text = "GPU";
  for (int i = 0; i < 16; ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += fmt::format("{:02x}", static_cast<unsigned char>(uuid.bytes[i]));
  }
  return text;
}

}  // namespace

const char* NameOf(Precision precision) {
  constexpr const char* kNames[] = {"fp32", "tf32", "bf16", "fp16", "int8"};
  return kNames[static_cast<int>(precision)];
}

Card Card::At(int index) {
  cudaDeviceProp properties{};
  Check(cudaGetDeviceProperties(&properties, index), "cudaGetDeviceProperties");
  return {index,
          properties.name,
          FormatUuid(properties.uuid),
          properties.major,
          properties.minor,
          properties.totalGlobalMem};
}

std::string Card::Description() const {
  return fmt::format("{}, compute capability {}.{}", name, major, minor);
}

void Card::RequirePrecision(Precision precision) const {
  if (precision == Precision::kInt8) {
    throw Error("--precision=int8 is for the CPU. On a GPU, use fp32, tf32, bf16 or fp16.");
  }
  constexpr int kVolta = 7;
  constexpr int kAmpere = 8;
  const int needed = precision == Precision::kFp16 ? kVolta : kAmpere;
  if (precision == Precision::kFp32 || major >= needed) return;
  throw Error(
      "--precision={} needs the tensor cores of compute capability {}.0 or later, which GPU {} "
      "({}) lacks. Use --precision={}.",
      NameOf(precision), needed, index, Description(), major >= kVolta ? "fp16 or fp32" : "fp32");
}

void Card::RequireKernels(const Stream& stream) const {
  if (CanRunKernels(stream)) return;
  const int architecture = 10 * major + minor;
  throw Error(
      "this build has no code that GPU {} ({}) can run. Build again with `make "
      "CMAKE_FLAGS=-DOSSICLE_CUDA_ARCHITECTURES={}`{}.",
      index, Description(), architecture,
      architecture < 75 ? " and CUDA 12, since CUDA 13 starts at compute capability 7.5" : "");
}

}  // namespace ossicle::cuda

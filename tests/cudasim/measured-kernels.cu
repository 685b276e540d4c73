#include "cudasim/measured-kernels.h"

namespace cudasim {
namespace {

constexpr unsigned kThreads = 128;

template <typename Body>
__global__ void Each(Body body) {
  body(size_t{blockIdx.x} * kThreads + threadIdx.x);
}

template <typename Body>
void ForEach(size_t count, Body body) {
  Launch(Each<Body>, static_cast<unsigned>(count / kThreads), kThreads, 0, nullptr, body);
}

}  // namespace

void LaunchScaleAndShift(float* y, size_t count, const float* bias, int cols) {
  ForEach(count, [=](size_t i) { y[i] = __fmaf_rn(2, y[i], bias[i % cols]); });
}

void LaunchMovingSum(const float* x, int taps, float* y, size_t count) {
  ForEach(count, [=](size_t i) {
    y[i] = 0;
    for (int tap = 0; tap < taps; ++tap) y[i] += x[i + tap];
  });
}

void LaunchGather(const float* x, int stride, float* y, size_t count) {
  ForEach(count, [=](size_t i) {
    reinterpret_cast<float4*>(y)[i] = reinterpret_cast<const float4*>(x)[i * stride];
  });
}

}  // namespace cudasim

#include <gtest/gtest.h>

#include <new>
#include <utility>

#include "device/device.h"

namespace ossicle {
namespace {

/// Does nothing, and so is faster than any product is meant to be.
class IdleDevice final : public Device {
 public:
  IdleDevice(std::string uuid, size_t largest) : uuid_(std::move(uuid)), largest_(largest) {}

  std::string Description() const override { return "idle"; }
  std::string Uuid() const override { return uuid_; }
  float* Allocate(size_t count) override {
    return count <= largest_ ? nullptr : throw std::bad_alloc();
  }
  void Affine(ConstTensor input, ConstTensor, ConstTensor, Tensor) override {
    last_shape = {input.rows, input.cols};
  }

  void Free(float*) noexcept override {}
  void Upload(std::span<const float>, Tensor) override {}
  void Download(ConstTensor, std::span<float>) override {}
  void Copy(ConstTensor, Tensor) override {}
  void Zero(Tensor) override {}
  void Scale(float, Tensor) override {}
  void AffineBackward(ConstTensor, ConstTensor, ConstTensor, Tensor, Tensor, Tensor) override {}
  void Activate(Activation, ConstTensor, Tensor) override {}
  void ActivateBackward(Activation, ConstTensor, ConstTensor, Tensor) override {}
  void Dropout(float, const SequenceLayout&, std::span<const uint32_t>, uint32_t, ConstTensor,
               Tensor) override {}
  void Add(ConstTensor, ConstTensor, Tensor) override {}
  void Splice(const Axis&, const SequenceLayout&, ConstTensor, Tensor) override {}
  void SpliceBackward(const Axis&, const SequenceLayout&, ConstTensor, Tensor) override {}
  void Convolve(const Window&, const SequenceLayout&, ConstTensor, ConstTensor, ConstTensor,
                Tensor) override {}
  void ConvolveBackward(const Window&, const SequenceLayout&, ConstTensor, ConstTensor, ConstTensor,
                        Tensor, Tensor, Tensor) override {}
  void Normalize(const NormOperands&, Tensor) override {}
  void NormalizeBackward(const NormOperands&, ConstTensor, Tensor, Tensor, Tensor) override {}
  void Recur(const SequenceLayout&, const RecurrentOperands&) override {}
  void RecurBackward(const SequenceLayout&, const RecurrentOperands&, ConstTensor, Tensor,
                     Tensor) override {}
  void LogSoftmax(ConstTensor, Tensor) override {}
  void AddConsistencyGradient(float, ConstTensor, Tensor) override {}
  void ArgMax(ConstTensor, Tensor) override {}
  void CtcLoss(ConstTensor, const SequenceLayout&, Labels, Tensor, Tensor) override {}
  void Norm(ConstTensor, Tensor) override {}
  void Update(const UpdateRule&, ConstTensor, ConstTensor, Tensor, Tensor, Tensor) override {}

  std::pair<int, int> last_shape;

 private:
  std::string uuid_;
  size_t largest_;
};

std::pair<int, int> LastShape(const char* uuid, size_t largest_allocation) {
  IdleDevice device(uuid, largest_allocation);
  EXPECT_GT(MeasurePeakRate(device), 0);
  return device.last_shape;
}

TEST(PeakRateTest, OnlyAGpusProductGrowsSquare) {
  EXPECT_EQ(LastShape("GPU-a", SIZE_MAX), std::pair(4096, 4096));
  EXPECT_EQ(LastShape("", SIZE_MAX), std::pair(32768, 960));
}

TEST(PeakRateTest, IsThatOfTheLastProductThatFits) {
  EXPECT_EQ(LastShape("GPU-a", 1 << 20), std::pair(1024, 960));
  EXPECT_THROW(LastShape("GPU-a", 1000), std::bad_alloc);
}

}  // namespace
}  // namespace ossicle

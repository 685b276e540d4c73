#include "device/peak-rate.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <new>
#include <utility>
#include <vector>

#include "device/device.h"

namespace ossicle {
namespace {

/// Computes nothing, but keeps the time of a device that queues products, takes a fixed time to
/// launch each, and then multiplies at a fixed rate.
class ModelledDevice final : public Device {
 public:
  static constexpr double kLaunchSeconds = 1e-4;

  explicit ModelledDevice(double rate, size_t largest_allocation = SIZE_MAX)
      : rate_(rate), largest_allocation_(largest_allocation) {}

  double MeasurePeakRate() override {
    return MeasureGemmRate(*this, [&](const std::function<void()>& work) {
      const double start = now_;
      work();
      return now_ - start;
    });
  }
  float* Allocate(size_t count) override {
    return count <= largest_allocation_ ? nullptr : throw std::bad_alloc();
  }
  void Affine(ConstTensor input, TypedTensor weights, ConstTensor, Tensor) override {
    queued_ += kLaunchSeconds + 2.0 * input.rows * input.cols * weights.rows / rate_;
  }
  void Synchronize() override { now_ += std::exchange(queued_, 0); }

  double now() const { return now_; }

  std::unique_ptr<Device> Clone() const override { return nullptr; }
  std::string Description() const override { return "model"; }
  bool UsesHostMemory() const override { return false; }
  PreparedTensor Prepare(WeightRole, ConstTensor) override { return {}; }
  void AddScaled(float, ConstTensor, Tensor) override {}
  void Multiply(ConstTensor, ConstTensor, Tensor) override {}
  void MeasureMoments(NormScope, ConstTensor, Tensor, Tensor) override {}
  void Free(float*) noexcept override {}
  void Upload(std::span<const float>, Tensor) override {}
  void Download(ConstTensor, std::span<float>) override {}
  void Copy(ConstTensor, Tensor) override {}
  void Zero(Tensor) override {}
  void MatMul(MatrixOperand, MatrixOperand, Tensor, Accumulate) override {}
  void AddGraphLogSum(const UnitGraph&, ConstTensor, const SequenceLayout&, Tensor,
                      Tensor) override {}
  void ScaleToUnitNorm(Tensor) override {}
  void Scale(float, Tensor) override {}
  void AffineBackward(ConstTensor, ConstTensor, ConstTensor, Tensor, Tensor, Tensor) override {}
  void Activate(Activation, ConstTensor, Tensor) override {}
  void ActivateBackward(Activation, ConstTensor, ConstTensor, ConstTensor, Tensor) override {}
  void Glu(ConstTensor, Tensor) override {}
  void GluBackward(ConstTensor, ConstTensor, Tensor) override {}
  void GroupNormalize(const SequenceLayout&, const GroupNormOperands&, Tensor) override {}
  void GroupNormalizeBackward(const SequenceLayout&, const GroupNormOperands&, ConstTensor, Tensor,
                              Tensor, Tensor) override {}
  void Attend(const SequenceLayout&, const AttentionOperands&, Tensor) override {}
  void AttendBackward(const SequenceLayout&, const AttentionOperands&, ConstTensor, ConstTensor,
                      const AttentionGradients&) override {}
  void Dropout(float, const SequenceLayout&, std::span<const uint32_t>, uint32_t, ConstTensor,
               Tensor) override {}
  void Add(ConstTensor, ConstTensor, Tensor) override {}
  void Splice(const Axis&, const SequenceLayout&, ConstTensor, Tensor) override {}
  void SpliceBackward(const Axis&, const SequenceLayout&, ConstTensor, Tensor) override {}
  void Convolve(const Window&, const SequenceLayout&, ConstTensor, TypedTensor, ConstTensor,
                Tensor) override {}
  void ConvolveBackward(const Window&, const SequenceLayout&, ConstTensor, ConstTensor, ConstTensor,
                        Tensor, Tensor, Tensor) override {}
  void Normalize(const NormOperands&, Tensor) override {}
  void NormalizeBackward(const NormOperands&, ConstTensor, Tensor, Tensor, Tensor) override {}
  void SyncBatchNormBackward(const NormOperands&, int64_t, ConstTensor, ConstTensor, ConstTensor,
                             Tensor) override {}
  void Recur(const SequenceLayout&, const RecurrentOperands&) override {}
  void RecurBackward(const SequenceLayout&, const RecurrentOperands&, ConstTensor, Tensor,
                     Tensor) override {}
  void LogSoftmax(ConstTensor, Tensor) override {}
  void AddConsistencyGradient(float, ConstTensor, Tensor) override {}
  void ArgMax(ConstTensor, Tensor) override {}
  void CtcLoss(ConstTensor, const SequenceLayout&, Labels, Tensor, Tensor) override {}
  void Norm(ConstTensor, Tensor) override {}
  void Update(const UpdateRule&, ConstTensor, ConstTensor, Tensor, Tensor, Tensor) override {}

 private:
  double rate_;
  size_t largest_allocation_;
  double now_ = 0;
  double queued_ = 0;
};

TEST(PeakRateTest, IsThatOfTheFastestRun) {
  std::vector<double> seconds = {9, 4, 0.5, 2};
  const auto scripted = [&, run = size_t{0}](const std::function<void()>&) mutable {
    return seconds[std::min(run++, seconds.size() - 1)];
  };
  EXPECT_EQ(FastestRate(/*operations=*/100, [] {}, scripted), 200);
}

TEST(PeakRateTest, ProductsGrowUntilLaunchingThemCostsLittleAndNoFurther) {
  for (const double rate : {1e11, 1e12, 1e13}) {
    ModelledDevice device(rate);
    EXPECT_NEAR(device.MeasurePeakRate() / rate, 0.995, 0.005) << rate;
    EXPECT_LT(device.now(), 0.5) << rate;
  }
}

TEST(PeakRateTest, IsThatOfTheLargestProductThatFits) {
  const double operations = 2.0 * 1024 * 960 * 960;
  EXPECT_NEAR(ModelledDevice(1e13, /*largest_allocation=*/1 << 20).MeasurePeakRate(),
              operations / (ModelledDevice::kLaunchSeconds + operations / 1e13), 1e3);
  EXPECT_THROW(ModelledDevice(1e13, 1000).MeasurePeakRate(), std::bad_alloc);
}

}  // namespace
}  // namespace ossicle

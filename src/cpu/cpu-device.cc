#include "cpu/cpu-device.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cpu/activation.h"
#include "cpu/attention.h"
#include "cpu/convolution.h"
#include "cpu/ctc.h"
#include "cpu/depthwise.h"
#include "cpu/gemm.h"
#include "cpu/graph-sum.h"
#include "cpu/group-normalizer.h"
#include "cpu/normalizer.h"
#include "cpu/recurrence.h"
#include "cpu/tensor-views.h"
#include "cpu/vector-ops.h"
#include "cpu/weight-packer.h"
#include "device/dropout-mask.h"
#include "device/peak-rate.h"

namespace ossicle {
namespace cpu {
namespace {

// The least work that is worth handing to another thread.
constexpr size_t kElementGrain = 4096;
constexpr size_t kRowGrain = 16;

class CpuDevice final : public Device {
 public:
  CpuDevice(int num_threads, Precision precision)
      : workers_(num_threads), packer_(precision), gemm_(precision), ctc_solvers_(num_threads) {}

  std::unique_ptr<Device> Clone() const override {
    return NewCpuDevice(workers_.count(), packer_.precision());
  }

  std::string Description() const override {
    const std::string products = packer_.Description();
    return fmt::format("CPU ({} thread{}, {}{})", workers_.count(),
                       workers_.count() == 1 ? "" : "s", InstructionSet(),
                       products.empty() ? "" : ", " + products);
  }

  bool UsesHostMemory() const override { return true; }

  int num_lanes() const override { return workers_.count(); }

  void ForEachLane(const std::function<void(Device&, int)>& task) override {
    while (std::ssize(lanes_) < num_lanes()) lanes_.push_back(NewCpuDevice(1, packer_.precision()));
    workers_.For(num_lanes(), [&](int lane) { task(*lanes_[lane], lane); });
  }

  double MeasurePeakRate() override {
    constexpr int64_t kIterations = 2'000'000;  // About 10 ms.
    const auto run = [&] {
      workers_.For(workers_.count(), [](int) { RunMultiplyAdds(kIterations); });
    };
    return FastestRate(workers_.count() * kIterations * RunMultiplyAdds(1), run);
  }

  float* Allocate(size_t count) override { return AlignedAllocator<float>().allocate(count); }
  void Free(float* data) noexcept override { AlignedAllocator<float>().deallocate(data, 0); }

  PreparedTensor Prepare(WeightRole role, ConstTensor host_values) override {
    if (role != WeightRole::kPositions) return packer_.Prepare(workers_, role, host_values);
    return PreparePositions(packer_.Prepare(workers_, WeightRole::kAffine, host_values));
  }

  void Upload(std::span<const float> source, Tensor destination) override {
    std::copy(source.begin(), source.end(), destination.data);
  }

  void Download(ConstTensor source, std::span<float> destination) override {
    std::copy_n(source.data, destination.size(), destination.begin());
  }

  void Synchronize() override {}

  void Copy(ConstTensor source, Tensor destination) override {
    workers_.Share(source.size(), kElementGrain, [&](size_t first, size_t count) {
      std::copy_n(source.data + first, count, destination.data + first);
    });
  }

  void Zero(Tensor tensor) override {
    workers_.Share(tensor.size(), kElementGrain, [&](size_t first, size_t count) {
      std::fill_n(tensor.data + first, count, 0.0F);
    });
  }

  void Scale(float factor, Tensor tensor) override {
    workers_.Share(tensor.size(), kElementGrain, [&](size_t first, size_t count) {
      cpu::Scale(factor, tensor.data + first, tensor.data + first, count);
    });
  }

  void Add(ConstTensor a, ConstTensor b, Tensor sum) override {
    workers_.Share(sum.size(), kElementGrain, [&](size_t first, size_t count) {
      cpu::Add(a.data + first, b.data + first, sum.data + first, count);
    });
  }

  void AddScaled(float factor, ConstTensor x, Tensor y) override {
    workers_.Share(y.size(), kElementGrain, [&](size_t first, size_t count) {
      // Two loops, which no compiler can fuse into a multiply-add.
      alignas(64) float products[512];
      for (size_t i = first; i < first + count; i += std::size(products)) {
        const size_t run = std::min(std::size(products), first + count - i);
        cpu::Scale(factor, x.data + i, products, run);
        AddTo(products, y.data + i, run);
      }
    });
  }

  void Multiply(ConstTensor a, ConstTensor b, Tensor product) override {
    workers_.Share(product.size(), kElementGrain, [&](size_t first, size_t count) {
      cpu::Multiply(a.data + first, b.data + first, product.data + first, count);
    });
  }

  void MatMul(MatrixOperand a, MatrixOperand b, Tensor product, Accumulate accumulate) override {
    const auto strided = [](MatrixOperand operand) {
      const auto matrix = StridedMatrix::Of(operand.matrix);
      return operand.transposed ? matrix.Transposed() : matrix;
    };
    if (accumulate == Accumulate::kYes) {
      gemm_.MultiplyAdd(workers_, strided(a), strided(b), product);
    } else {
      gemm_.Multiply(workers_, strided(a), strided(b), /*bias=*/nullptr, product);
    }
  }

  void Affine(ConstTensor input, TypedTensor weights, ConstTensor bias, Tensor output) override {
    gemm_.Affine(workers_, input, weights, bias.data, output);
  }

  void AffineBackward(ConstTensor input, ConstTensor weights, ConstTensor output_gradient,
                      Tensor input_gradient, Tensor weight_gradient,
                      Tensor bias_gradient) override {
    const auto gradient = StridedMatrix::Of(output_gradient);
    if (!input_gradient.empty()) {
      gemm_.Multiply(workers_, gradient, StridedMatrix::Of(weights), /*bias=*/nullptr,
                     input_gradient);
    }
    gemm_.Multiply(workers_, gradient.Transposed(), StridedMatrix::Of(input), /*bias=*/nullptr,
                   weight_gradient);
    SumRows(output_gradient, bias_gradient);
  }

  void Activate(Activation activation, ConstTensor input, Tensor output) override {
    workers_.Share(input.size(), kElementGrain, [&](size_t first, size_t count) {
      cpu::Activate(activation, input.data + first, output.data + first, count);
    });
  }

  void ActivateBackward(Activation activation, ConstTensor input, ConstTensor output,
                        ConstTensor output_gradient, Tensor input_gradient) override {
    const float* known = IsDifferentiatedFromInput(activation) ? input.data : output.data;
    workers_.Share(input_gradient.size(), kElementGrain, [&](size_t first, size_t count) {
      cpu::ActivateBackward(activation, known + first, output_gradient.data + first,
                            input_gradient.data + first, count);
    });
  }

  void Glu(ConstTensor input, Tensor output) override {
    ForEachRow(input, [&](int row) { GluRow(input.Row(row), output.Row(row), output.cols); });
  }

  void GluBackward(ConstTensor input, ConstTensor output_gradient, Tensor input_gradient) override {
    ForEachRow(input, [&](int row) {
      GluRowBackward(input.Row(row), output_gradient.Row(row), input_gradient.Row(row),
                     output_gradient.cols);
    });
  }

  void Dropout(float rate, const SequenceLayout& layout, std::span<const uint32_t> keys,
               uint32_t salt, ConstTensor input, Tensor output) override {
    workers_.Share(input.rows, kRowGrain, [&](int first, int count) {
      for (int s = 0; s < layout.num_sequences(); ++s) {
        const int begin = std::max(first, layout.start(s));
        const int end = std::min(first + count, layout.start(s) + layout.length(s));
        if (begin >= end) continue;
        const size_t cols = input.cols;
        cpu::Dropout(rate, DropoutMask::Stream(keys[s], salt), (begin - layout.start(s)) * cols,
                     input.Row(begin), output.Row(begin), (end - begin) * cols);
      }
    });
  }

  void Splice(const Axis& time, const SequenceLayout& layout, ConstTensor input,
              Tensor output) override {
    cpu::Splice(time, layout, input, output);
  }

  void SpliceBackward(const Axis& time, const SequenceLayout& layout, ConstTensor output_gradient,
                      Tensor input_gradient) override {
    cpu::SpliceBackward(time, layout, output_gradient, input_gradient);
  }

  void Convolve(const Window& window, const SequenceLayout& layout, ConstTensor input,
                TypedTensor weights, ConstTensor bias, Tensor output) override {
    if (IsDepthwise(window)) {
      depthwise_.Forward(workers_, window, layout, input, HostValues(weights), bias, output);
    } else {
      convolver_.Forward(workers_, window, layout, input, weights, bias, output);
    }
  }

  void ConvolveBackward(const Window& window, const SequenceLayout& layout, ConstTensor input,
                        ConstTensor weights, ConstTensor output_gradient, Tensor input_gradient,
                        Tensor weight_gradient, Tensor bias_gradient) override {
    const auto differentiate = [&](auto& convolver) {
      convolver.WeightGradient(workers_, window, layout, input, output_gradient, weight_gradient);
      if (input_gradient.empty()) return;
      convolver.InputGradient(workers_, window, layout, weights, output_gradient, input_gradient);
    };
    IsDepthwise(window) ? differentiate(depthwise_) : differentiate(convolver_);
    SumRows(output_gradient.Part(0, output_gradient.rows * window.output_bins(), weights.cols),
            bias_gradient);
  }

  void MeasureMoments(NormScope scope, ConstTensor input, Tensor mean, Tensor variance) override {
    normalizer_.MeasureMoments(workers_, scope, input, mean, variance);
  }

  void Normalize(const NormOperands& norm, Tensor output) override {
    normalizer_.Forward(workers_, norm, output);
  }

  void NormalizeBackward(const NormOperands& norm, ConstTensor output_gradient,
                         Tensor input_gradient, Tensor gain_gradient,
                         Tensor bias_gradient) override {
    normalizer_.Backward(workers_, norm, output_gradient, input_gradient, gain_gradient,
                         bias_gradient);
  }

  void SyncBatchNormBackward(const NormOperands& norm, int64_t batch_rows,
                             ConstTensor output_gradient, ConstTensor gain_gradient,
                             ConstTensor bias_gradient, Tensor input_gradient) override {
    normalizer_.ColumnsBackward(workers_, norm, 1.0F / batch_rows, output_gradient, gain_gradient,
                                bias_gradient, input_gradient);
  }

  void GroupNormalize(const SequenceLayout& layout, const GroupNormOperands& norm,
                      Tensor output) override {
    group_normalizer_.Forward(workers_, layout, norm, output);
  }

  void GroupNormalizeBackward(const SequenceLayout& layout, const GroupNormOperands& norm,
                              ConstTensor output_gradient, Tensor input_gradient,
                              Tensor gain_gradient, Tensor bias_gradient) override {
    group_normalizer_.Backward(workers_, layout, norm, output_gradient, input_gradient,
                               gain_gradient, bias_gradient);
  }

  void Attend(const SequenceLayout& layout, const AttentionOperands& attention,
              Tensor output) override {
    attention_.Forward(workers_, layout, attention, output);
  }

  void AttendBackward(const SequenceLayout& layout, const AttentionOperands& attention,
                      ConstTensor output, ConstTensor output_gradient,
                      const AttentionGradients& gradients) override {
    attention_.Backward(workers_, layout, attention, output, output_gradient, gradients);
  }

  void Recur(const SequenceLayout& layout, const RecurrentOperands& layer) override {
    recurrence_.Forward(workers_, layout, layer);
  }

  void RecurBackward(const SequenceLayout& layout, const RecurrentOperands& layer,
                     ConstTensor output_gradient, Tensor recurrent_gradient,
                     Tensor per_cell_gradient) override {
    recurrence_.Backward(workers_, gemm_, layout, layer, output_gradient, recurrent_gradient,
                         per_cell_gradient);
  }

  void LogSoftmax(ConstTensor logits, Tensor output) override {
    ForEachRow(logits,
               [&](int row) { cpu::LogSoftmax(logits.Row(row), output.Row(row), logits.cols); });
  }

  void ArgMax(ConstTensor scores, Tensor columns) override {
    ForEachRow(scores, [&](int row) {
      const float* first = scores.Row(row);
      columns.data[row] = static_cast<float>(std::max_element(first, first + scores.cols) - first);
    });
  }

  void CtcLoss(ConstTensor logits, const SequenceLayout& layout, Labels labels, Tensor gradient,
               Tensor losses) override {
    const int num_solvers = std::min(workers_.count(), layout.num_sequences());
    workers_.For(num_solvers, [&](int solver) {
      for (int rank = solver; rank < layout.num_sequences(); rank += num_solvers) {
        const int s = layout.by_length()[rank];
        losses.data[s] = ctc_solvers_[solver].Solve(FramesOf(logits, layout, s), labels[s],
                                                    FramesOf(gradient, layout, s));
      }
    });
  }

  void AddGraphLogSum(const UnitGraph& graph, ConstTensor logits, const SequenceLayout& layout,
                      Tensor gradient, Tensor losses) override {
    graph_summer_.Add(workers_, graph, logits, layout, gradient, losses);
  }

  void AddConsistencyGradient(float weight, ConstTensor logits, Tensor gradient) override {
    const int half = logits.rows / 2;
    const int cols = logits.cols;
    ForEachRow({logits.data, half, cols}, [&](int row) {
      thread_local std::vector<float> posteriors;
      posteriors.resize(2 * static_cast<size_t>(cols));
      Softmax(logits.Row(row), posteriors.data(), cols);
      Softmax(logits.Row(half + row), posteriors.data() + cols, cols);
      for (int i = 0; i < cols; ++i) {
        const float pull = weight * (posteriors[i] - posteriors[cols + i]);
        gradient.Row(row)[i] += pull;
        gradient.Row(half + row)[i] -= pull;
      }
    });
  }

  void Norm(ConstTensor values, Tensor norm) override { *norm.data = NormOf(values); }

  void ScaleToUnitNorm(Tensor values) override {
    if (const float norm = NormOf(values); norm != 0) Scale(1 / norm, values);
  }

  void Update(const UpdateRule& rule, ConstTensor norm, ConstTensor gradient, Tensor weights,
              Tensor first_moment, Tensor second_moment) override {
    if (!std::isfinite(*norm.data)) return;
    const bool shared = rule.algorithm == Algorithm::kNovoGrad;
    if (shared) UpdateSharedMoment(rule, *norm.data, NormOf(gradient), second_moment.data);
    workers_.Share(weights.size(), kElementGrain, [&](size_t first, size_t count) {
      cpu::Update(
          rule, *norm.data, gradient.data + first, weights.data + first, first_moment.data + first,
          second_moment.empty() ? nullptr : second_moment.data + (shared ? 0 : first), count);
    });
  }

 private:
  void SumRows(ConstTensor tensor, Tensor sums) {
    if (sums.empty()) return;
    // Each thread takes the rows that it has just made, and that are still in its cache.
    const size_t pitch = sums.size() + 16;  // The gap is a cache line.
    partial_sums_.assign(workers_.count() * pitch, 0);
    workers_.ShareEvenly(tensor.rows, [&](int thread, int first, int count) {
      AddRows(tensor.Part(static_cast<size_t>(first) * tensor.cols, count, tensor.cols),
              &partial_sums_[thread * pitch]);
    });
    std::copy_n(partial_sums_.data(), sums.size(), sums.data);
    for (int thread = 1; thread < workers_.count(); ++thread) {
      AddTo(&partial_sums_[thread * pitch], sums.data, sums.size());
    }
  }

  float NormOf(ConstTensor values) {
    constexpr size_t kBlock = 16 * kElementGrain;
    block_sums_.assign((values.size() + kBlock - 1) / kBlock, 0);
    workers_.For(static_cast<int>(block_sums_.size()), [&](int block) {
      const size_t first = block * kBlock;
      block_sums_[block] =
          SumOfSquares(values.data + first, std::min(kBlock, values.size() - first));
    });
    return std::sqrt(std::accumulate(block_sums_.begin(), block_sums_.end(), 0.0));
  }

  template <typename Task>
  void ForEachRow(ConstTensor tensor, const Task& task) {
    workers_.Share(tensor.rows, kRowGrain, [&](int first, int count) {
      for (int row = first; row < first + count; ++row) task(row);
    });
  }

  Workers workers_;
  WeightPacker packer_;
  Gemm gemm_;
  Convolver convolver_{gemm_};
  DepthwiseConvolver depthwise_;
  Normalizer normalizer_;
  GroupNormalizer group_normalizer_;
  Attention attention_{gemm_};
  Recurrence recurrence_;
  std::vector<CtcSolver> ctc_solvers_;
  GraphSummer graph_summer_;
  std::vector<std::unique_ptr<Device>> lanes_;
  std::vector<float> partial_sums_;
  std::vector<double> block_sums_;
};

}  // namespace
}  // namespace cpu

std::unique_ptr<Device> NewCpuDevice(int num_threads, Precision precision) {
  return std::make_unique<cpu::CpuDevice>(num_threads, precision);
}

bool CpuAccelerates(Precision precision) { return cpu::WeightPacker::Accelerates(precision); }

}  // namespace ossicle

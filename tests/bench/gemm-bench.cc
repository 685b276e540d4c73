#include <cblas.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>
#include <dnnl.hpp>
#include <functional>

#include "base/error.h"
#include "base/random.h"
#include "base/tool.h"
#include "cpu/cpu-device.h"
#include "cpu/gemm.h"
#include "cpu/recurrent-product.h"
#include "device/peak-rate.h"
#include "instruction-set.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Time our matrix products beside OpenBLAS's and oneDNN's, on the networks' shapes.",
    .example = "gemm-bench --rounds=9",
    .details = "Prints GFLOP/s. gemm.sh gives the libraries the same threads and instruction set.",
};

using cpu::AlignedFloats;
using Work = std::function<void()>;
using Memory = dnnl::memory;
using Format = Memory::format_tag;
constexpr auto kFloat = Memory::data_type::f32;

/// [rows, depth] times [depth, cols].
struct Product {
  const char* name;
  int rows, depth, cols;
  bool transpose_a = false;
  bool transpose_b = false;
  enum { kPlain, kPrepared, kRecurrent } kind = kPlain;
};

// Those of the 4 x 320 BLSTM of train-step.cc, and of the demo's 2 x 128.
constexpr Product kProducts[] = {
    {"square", 2048, 2048, 2048},
    {"layer's input", 3200, 640, 2560, false, true},
    {"its input gradient", 3200, 2560, 640},
    {"its weight gradient", 2560, 3200, 640, true},
    {"recurrent gradient", 1280, 3200, 320, true},
    {"output layer", 3200, 640, 72, false, true},
    {"one utterance", 200, 640, 2560, false, true},
    {"one short utterance", 20, 256, 1024, false, true},
    {"the same, prepared", 20, 256, 1024, false, true, Product::kPrepared},
    {"time step", 16, 320, 1280, false, true, Product::kRecurrent},
    {"time step, backward", 16, 1280, 320, false, false, Product::kRecurrent},
    {"time step, one row", 1, 320, 1280, false, true, Product::kRecurrent},
};

struct Convolution {
  const char* name;
  Window window;
  int filters;
};

// Each on 8 utterances of 200 frames.
constexpr Convolution kConvolutions[] = {
    {"Jasper's convolution", {Axis::Same(17, 1, 1), {}, 1, 256}, 256},
    {"Deep Speech 2's", {Axis::Same(11, 1, 1), Axis::Same(21, 2, 1), 20, 32}, 32},
};

AlignedFloats Noise(size_t count) {
  Random random(count);
  AlignedFloats values(count);
  for (float& value : values) value = random.Gaussian();
  return values;
}

double ThreadSeconds(const Work& work) {
  const auto now = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
  };
  const double start = now();
  work();
  return now() - start;
}

class Benchmark {
 public:
  Benchmark(int num_threads, int rounds)
      : rounds_(rounds), workers_(num_threads), device_(NewCpuDevice(num_threads)) {}

  void Run() {
    const dnnl_version_t& version = *dnnl_version();
    fmt::print("{}; oneDNN {}.{}; {}\n", device_->Description(), version.major, version.minor,
               openblas_get_config());
    fmt::print("{:22}{:>20}{:>10}{:>10}{:>10}{:>10}\n", "GFLOP/s", "rows, depth, cols", "Ossicle",
               "OpenBLAS", "oneDNN", "reordered");
    for (const Product& product : kProducts) {
      // One thread makes a whole time step.
      if (product.kind != Product::kRecurrent || workers_.count() == 1) Time(product);
    }
    fmt::print("{:42}{:10.0f}{:10.0f}{:10.0f}{:10.0f}\n", "best", best_[0], best_[1], best_[2],
               best_[3]);
    // These set no ceiling, since oneDNN skips the padding that their rates count as arithmetic.
    for (const Convolution& convolution : kConvolutions) Time(convolution);
    fmt::print("{:42}{:10.0f}\n", "multiply-adds on registers", peak_ / 1e9);
  }

 private:
  void Time(const Product& p) {
    AlignedFloats a = Noise(p.rows * p.depth), b = Noise(p.depth * p.cols), c(p.rows * p.cols);
    const int lda = p.transpose_a ? p.rows : p.depth, ldb = p.transpose_b ? p.depth : p.cols;
    const auto blas = [&] {
      const auto mode = [](bool transpose) { return transpose ? CblasTrans : CblasNoTrans; };
      cblas_sgemm(CblasRowMajor, mode(p.transpose_a), mode(p.transpose_b), p.rows, p.cols, p.depth,
                  1, a.data(), lda, b.data(), ldb, 0, c.data(), p.cols);
    };
    const auto sgemm = [&] {
      dnnl::sgemm(p.transpose_a ? 'T' : 'N', p.transpose_b ? 'T' : 'N', p.rows, p.cols, p.depth, 1,
                  a.data(), lda, b.data(), ldb, 0, c.data(), p.cols);
    };
    const Memory source = Wrap({p.rows, p.depth}, p.transpose_a ? Format::ba : Format::ab, a);
    const Memory weights = Wrap({p.depth, p.cols}, p.transpose_b ? Format::ba : Format::ab, b);
    const Memory result = Wrap({p.rows, p.cols}, Format::ab, c);
    const dnnl::matmul::primitive_desc matmul(engine_, source.get_desc(), AnyLayout(weights),
                                              result.get_desc());
    const Work ours = Ours(p, {a.data(), p.rows * p.depth / lda, lda},
                           {b.data(), p.depth * p.cols / ldb, ldb}, {c.data(), p.rows, p.cols});
    Compare(p, c, {ours, blas, sgemm, Reordered(matmul, source, weights, result)});
  }

  Work Ours(const Product& p, ConstTensor a, ConstTensor b, Tensor c) {
    if (p.kind == Product::kRecurrent) {
      using Pass = cpu::RecurrentProduct::Pass;
      step_.SetWeights(workers_, b, 1, p.transpose_b ? Pass::kForward : Pass::kBackward);
      cpu::SetMultiples(step_rows_, a.rows, a.cols);
      return [=, this] { step_.Multiply(0, a.data, step_rows_, c.data, step_workspace_); };
    }
    if (p.kind == Product::kPrepared) {
      return [=, this, weights = device_->Prepare(WeightRole::kAffine, b)] {
        device_->Affine(a, weights.tensor(), {}, c);
      };
    }
    const auto factor = [](ConstTensor stored, bool transpose) {
      const auto matrix = cpu::StridedMatrix::Of(stored);
      return transpose ? matrix.Transposed() : matrix;
    };
    return [=, this] {
      gemm_.Multiply(workers_, factor(a, p.transpose_a), factor(b, p.transpose_b), nullptr, c);
    };
  }

  void Time(const Convolution& convolution) {
    constexpr int kUtterances = 8, kFrames = 200, kRows = kUtterances * kFrames;
    const Window& window = convolution.window;
    const auto& [time, frequency, bins, channels, groups] = window;
    const int filters = convolution.filters, width = bins * channels;
    const Product shape = {convolution.name, kRows * window.output_bins(), window.size(), filters};
    AlignedFloats x = Noise(kRows * width), w = Noise(shape.depth * filters),
                  y(shape.rows * filters);
    const SequenceLayout layout(std::vector(kUtterances, kFrames));
    const Work ours = [&, input = ConstTensor{x.data(), kRows, width}] {
      device_->Convolve(window, layout, input, ConstTensor{w.data(), shape.depth, filters}, {},
                        {y.data(), kRows, window.output_bins() * filters});
    };
    const Memory source = Wrap({kUtterances, channels, kFrames, bins}, Format::nhwc, x);
    const Memory weights =
        Wrap({filters, channels, time.kernel, frequency.kernel}, Format::hwio, w);
    const Memory result =
        Wrap({kUtterances, filters, kFrames, window.output_bins()}, Format::nhwc, y);
    const dnnl::convolution_forward::primitive_desc primitive(
        engine_, dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct,
        source.get_desc(), AnyLayout(weights), result.get_desc(), {time.stride, frequency.stride},
        {time.pad_before, frequency.pad_before}, {time.pad_after, frequency.pad_after});
    Compare(shape, y, {ours, nullptr, nullptr, Reordered(primitive, source, weights, result)});
  }

  Memory Wrap(const Memory::dims& dims, Format format, AlignedFloats& values) const {
    return {{dims, kFloat, format}, engine_, values.data()};
  }

  static Memory::desc AnyLayout(const Memory& like) {
    return {like.get_desc().get_dims(), kFloat, Format::any};
  }

  /// oneDNN at its best: neither generating the code nor reordering the weights is timed.
  Work Reordered(const dnnl::primitive_desc& description, const Memory& source, Memory weights,
                 const Memory& result) {
    Memory reordered(description.weights_desc(), engine_);
    dnnl::reorder(weights, reordered).execute(stream_, weights, reordered);
    return [=, this, primitive = dnnl::primitive(description)] {
      primitive.execute(
          stream_, {{DNNL_ARG_SRC, source}, {DNNL_ARG_WEIGHTS, reordered}, {DNNL_ARG_DST, result}});
      stream_.wait();
    };
  }

  /// Each side writes `product`. They take turns, and each one's fastest turn counts.
  void Compare(const Product& shape, AlignedFloats& product, const std::array<Work, 4>& sides) {
    sides[0]();
    const AlignedFloats expected = product;
    const auto close = [](float x, float y) { return std::abs(x - y) < 0.01F; };
    for (const Work& side : sides) {
      if (!side) continue;
      std::ranges::fill(product, NAN);
      side();
      if (!std::ranges::equal(product, expected, close))
        throw Error("the sides disagree on {}.", shape.name);
    }

    const double operations = 2.0 * shape.rows * shape.depth * shape.cols;
    const int calls = static_cast<int>(std::ceil(2e8 / operations));
    const auto stopwatch = workers_.count() == 1 ? ThreadSeconds : WallSeconds;
    std::array<double, 4> rates = {};
    for (int round = 0; round < rounds_; ++round) {
      for (size_t i = 0; i < sides.size(); ++i) {
        if (!sides[i]) continue;
        const double seconds = stopwatch([&] {
          for (int call = 0; call < calls; ++call) sides[i]();
        });
        rates[i] = std::max(rates[i], calls * operations / seconds / 1e9);
      }
    }
    fmt::print("{:22}{:>20}", shape.name,
               fmt::format("{}, {}, {}", shape.rows, shape.depth, shape.cols));
    for (const double rate : rates)
      fmt::print("{:>10}", rate > 0 ? fmt::format("{:.0f}", rate) : "");
    fmt::print("\n");
    std::ranges::transform(best_, rates, best_.begin(), std::ranges::max);
    peak_ = std::max(peak_, device_->MeasurePeakRate());
  }

  int rounds_;
  std::array<double, 4> best_ = {};
  double peak_ = 0;
  cpu::Workers workers_;
  cpu::Gemm gemm_;
  cpu::RecurrentProduct step_;
  cpu::RecurrentProduct::Workspace step_workspace_;
  std::vector<int64_t> step_rows_;
  std::unique_ptr<Device> device_;
  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
};

int Main(int argc, char** argv) {
  InstructionSetOptions instruction_set;
  int num_threads = 1;
  int rounds = 9;
  return Tool(kDoc)
      .With(instruction_set)
      .With("num-threads", &num_threads, "Threads for our products.")
      .With("rounds", &rounds, "Turns for each side.")
      .Run(argc, argv, [&](const Arguments&) {
        instruction_set.Apply();
        Benchmark(num_threads, rounds).Run();
      });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }

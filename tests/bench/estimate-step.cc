#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "base/tool.h"
#include "cudasim/ledger.h"
#include "gpu/plugin-loader.h"
#include "random-batch.h"
#include "train/batch-trainer.h"

namespace ossicle {
namespace {

using cudasim::Execution;
using cudasim::Work;

constexpr ToolDoc kDoc{
    .summary = "Count a training step in the GPU simulator, and estimate its time on an H100.",
    .example = "estimate-step --proto=nnet.proto --utterances=32 --frames=1600",
    .details =
        "Each launch is given the longest of three times: that of its arithmetic at the card's "
        "peak rate, that of its bytes at the memory's, and 3 microseconds. Nothing is measured.",
};

/// NVIDIA's peak figures for the H100 SXM, without sparsity. The launch's time is an assumption.
constexpr cudasim::Arithmetic kOperationsPerSecond = {67e12, 495e12, 989e12};
constexpr double kMemoryBytesPerSecond = 3.35e12;
constexpr double kHostBytesPerSecond = 64e9;
constexpr double kLaunchSeconds = 3e-6;

constexpr const char* kProducts = "tensor-core products";

struct EstimateOptions {
  Precision precision = Precision::kBf16;
  Execution execution = Execution::kSample;

  void Register(Options& options) {
    using enum Precision;
    options.AddChoice("precision", &precision,
                      {{"fp32", kFp32}, {"tf32", kTf32}, {"bf16", kBf16}, {"fp16", kFp16}},
                      "Of the factors of matrix products.");
    options.AddChoice(
        "execute", &execution,
        {{"all", Execution::kAll}, {"sample", Execution::kSample}, {"none", Execution::kNone}},
        "The blocks of each kernel that run. With none, the kernels' bytes are not counted.");
  }
};

bool CrossesToHost(const Work& work) {
  return work.kind == Work::Kind::kUpload || work.kind == Work::Kind::kDownload;
}

std::string KindOf(const Work& work) {
  if (CrossesToHost(work)) return "to and from the host";
  const bool uses_tensor_cores =
      work.arithmetic[cudasim::kTensorCores16] + work.arithmetic[cudasim::kTensorCores32] > 0;
  return uses_tensor_cores ? kProducts : work.operation;
}

struct Cost {
  int launches = 0;
  double bytes = 0;
  double operations = 0;
  double arithmetic_seconds = 0;
  double seconds = 0;

  void Add(const Work& work) {
    double computing = 0;
    for (int unit = 0; unit < cudasim::kNumUnits; ++unit) {
      operations += work.arithmetic[unit];
      computing = std::max(computing, work.arithmetic[unit] / kOperationsPerSecond[unit]);
    }
    const double moving =
        work.bytes / (CrossesToHost(work) ? kHostBytesPerSecond : kMemoryBytesPerSecond);
    ++launches;
    bytes += work.bytes;
    arithmetic_seconds += computing;
    seconds += std::max({computing, moving, kLaunchSeconds});
  }
};

/// Pages that are never written take no memory, and no time to fill.
SharedFloats Zeros(size_t count) {
  const size_t bytes = count * sizeof(float);
  void* data = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (data == MAP_FAILED) throw std::bad_alloc();
  return {{static_cast<const float*>(data), count},
          {data, [bytes](void* start) { munmap(start, bytes); }}};
}

std::vector<Work> CountStep(const EstimateOptions& options, const Topology& topology,
                            Batch& batch) {
  setenv("CUDASIM_CAPABILITY", "9.0", 1);
  setenv("CUDASIM_MEMORY_MB", "81920", 1);
  unsetenv("CUDA_VISIBLE_DEVICES");
  cudasim::SetExecution(options.execution);
  const auto device = LoadGpuPlugin(OSSICLE_MEASURED_PLUGIN).NewDevice(0, options.precision);

  Model model;
  model.topology = topology;
  model.weights = Zeros(topology.num_values());
  batch.features.resize(static_cast<size_t>(batch.layout.num_frames()) * topology.input_dim());
  BatchTrainer trainer(*device, model, {.algorithm = Algorithm::kAdamW});
  trainer.DryRun(batch);
  device->Prefetch(batch.features);

  cudasim::StartRecording();
  trainer.ForwardBackward(batch);
  device->Prefetch(batch.features);
  if (!trainer.Update(batch, trainer.SizeOf(batch), 1, 1e-3F)) throw Error("the step was skipped.");
  return cudasim::StopRecording();
}

void PrintEstimate(const std::vector<Work>& ledger) {
  std::map<std::string, Cost> by_kind;
  Cost total;
  for (const Work& work : ledger) {
    by_kind[KindOf(work)].Add(work);
    total.Add(work);
  }
  std::vector<std::pair<std::string, Cost>> rows(by_kind.begin(), by_kind.end());
  std::ranges::stable_sort(rows, std::greater(), [](auto& row) { return row.second.seconds; });
  rows.emplace_back("total", total);
  fmt::print("{:<24}{:>9}{:>11}{:>11}{:>9}{:>7}\n", "", "launches", "MB", "GFLOP", "ms", "share");
  for (const auto& [kind, cost] : rows) {
    fmt::print("{:<24}{:>9}{:>11.1f}{:>11.1f}{:>9.2f}{:>6.1f}%\n", kind, cost.launches,
               cost.bytes / 1e6, cost.operations / 1e9, cost.seconds * 1e3,
               100 * cost.seconds / total.seconds);
  }
  fmt::print("The arithmetic of those products is {:.1f}% of the total.\n",
             100 * by_kind[kProducts].arithmetic_seconds / total.seconds);
}

int Main(int argc, char** argv) {
  WorkloadOptions workload;
  EstimateOptions options;
  return Tool(kDoc).With(workload).With(options).Run(argc, argv, [&](const Arguments&) {
    const Topology topology = workload.ReadTopology();
    RandomBatch random(workload, topology.output_dim());
    fmt::print("An estimate for an H100, of {:.1f}M weights on {} frames:\n",
               topology.num_weights() / 1e6, random.batch().layout.num_frames());
    PrintEstimate(CountStep(options, topology, random.batch()));
  });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }

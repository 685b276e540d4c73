// What a training step asks of a GPU, as the simulator counts it.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <thread>

#include "cpu/cpu-device.h"
#include "cudasim/ledger.h"
#include "io/table-writer.h"
#include "layers/architectures.h"
#include "parallel/model-averager.h"
#include "support/files.h"
#include "support/matrices.h"
#include "support/simulated-gpu.h"
#include "train/data-parallel-worker.h"
#include "train/dry-run.h"

namespace ossicle {
namespace {

class GpuStepTest : public testing::TestWithParam<Precision> {};

INSTANTIATE_TEST_SUITE_P(cuda_simulated, GpuStepTest,
                         testing::Values(Precision::kFp32, Precision::kTf32, Precision::kBf16,
                                         Precision::kFp16));

#ifndef OSSICLE_SIMULATED_PLUGIN

TEST_P(GpuStepTest, All) { GTEST_SKIP() << kNoBackEnd << "the simulator was not built."; }

#else

using cudasim::Order;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr int kLayers = 3;
constexpr int kInputs = 5;

/// Gives the simulated host other cards, for as long as it lives.
class Cards {
 public:
  Cards(const char* count, const char* capability) {
    setenv("CUDASIM_GPUS", count, 1);
    setenv("CUDASIM_CAPABILITY", capability, 1);
    unsetenv("CUDA_VISIBLE_DEVICES");
    cudasim::Reset();
  }

  ~Cards() {
    unsetenv("CUDASIM_GPUS");
    unsetenv("CUDASIM_CAPABILITY");
    cudasim::Reset();
  }
};

std::unique_ptr<Device> Open(Precision precision, Order order = Order::kShuffled, int index = 0) {
  return SimulatedPlugin(order).NewDevice(index, precision);
}

Model SmallModel() {
  const ArchitectureOptions shape = {
      .input_dim = kInputs, .output_dim = 40, .num_layers = kLayers, .cell_dim = 9, .dropout = 0.1};
  Model model;
  model.topology = Topology::Parse(DescribeArchitecture(shape), "");
  model.weights = model.topology.InitialWeights(1);
  return model;
}

Batch BatchOf(const std::vector<int>& lengths) {
  static const std::vector<int> kLabels = {1, 2, 39, 1, 2, 2, 7, 1, 5, 5, 5, 8, 1, 2, 3, 1, 9, 1};
  Batch batch;
  for (const int length : lengths) {
    batch.layout.Append(length);
    batch.keys.emplace_back("made-up");
    batch.labels.emplace_back(kLabels.data(), std::min<size_t>(length / 2, kLabels.size()));
    batch.dropout_keys.push_back(length);
  }
  const Matrix features = RandomMatrix(batch.layout.num_frames(), kInputs, lengths.size());
  batch.features.assign(features.values().begin(), features.values().end());
  return batch;
}

TEST_P(GpuStepTest, WarmStepKeepsItsBudget) {
  const auto device = Open(GetParam());
  BatchTrainer trainer(*device, SmallModel(), {.algorithm = Algorithm::kAdamW});
  const std::vector<Batch> batches = {BatchOf({60, 50, 60, 41}), BatchOf({7, 33, 2}),
                                      BatchOf({60, 50, 60, 41}), BatchOf({1}), BatchOf({9, 59})};
  trainer.DryRun(batches.front());

  // A layer has its bias (1), dropout (2), and the sums for its bias and peepholes (4). Then come
  // the output layer (3), CTC (3), the best columns (1), the norm (2) and the update (2).
  int other_launches = 7 * kLayers + 11;
  // Each factor of a large product is rounded once.
  if (GetParam() == Precision::kBf16 || GetParam() == Precision::kFp16) {
    other_launches += 7 * kLayers + 5;
  }

  for (size_t i = 0; i < batches.size(); ++i) {
    SCOPED_TRACE(i);
    const Batch& batch = batches[i];
    const cudasim::Counters before = cudasim::ReadCounters();
    trainer.ForwardBackward(batch);
    device->Prefetch(batches[(i + 1) % batches.size()].features);
    ASSERT_TRUE(trainer.Update(batch, trainer.SizeOf(batch), i + 1, 1e-3));
    const cudasim::Counters after = cudasim::ReadCounters();

    // A layer has one kernel each way and four products, whatever the batch's size and length.
    EXPECT_LE(after.launches - before.launches, 2 * kLayers + other_launches);
    EXPECT_EQ(after.products - before.products, 4 * kLayers + 2);
    // Four tables, the next batch's features, this one's in two hops at most, and the results.
    EXPECT_LE(after.copies - before.copies, 7);
    EXPECT_EQ(after.pageable_copies, before.pageable_copies);
    EXPECT_EQ(after.allocations, before.allocations);
    EXPECT_EQ(after.synchronizations, before.synchronizations + 1);
  }
}

TEST_P(GpuStepTest, BlstmOfTheBenchmarkTakesUnderAHundredLaunchesOnAnH100) {
  const Cards cards("1", "9.0");
  cudasim::SetExecution(cudasim::Execution::kNone);
  Model model;
  model.topology = Topology::Parse(
      DescribeArchitecture(
          {.input_dim = kInputs, .output_dim = 72, .num_layers = 4, .cell_dim = 320}),
      "");
  model.weights = std::vector<float>(model.topology.num_values());
  const auto device = Open(GetParam());
  BatchTrainer trainer(*device, model, {.algorithm = Algorithm::kAdamW});
  for (const int utterances : {16, 64}) {
    const Batch batch = BatchOf(std::vector(utterances, 200));
    cudasim::StartRecording();
    trainer.Train(batch, 1, 1e-3);
    // Kernels, products and copies alike.
    EXPECT_LT(cudasim::StopRecording().size(), 100) << utterances;
  }
}

TEST_P(GpuStepTest, WarmStepOfAConvolutionalFamilyAllocatesNothingAndWaitsOnce) {
  for (const Architecture family : {Architecture::kDeepSpeech2, Architecture::kJasper}) {
    Model model;
    model.topology = Topology::Parse(
        DescribeArchitecture({.architecture = family,
                              .input_dim = kInputs,
                              .output_dim = 40,
                              .blocks = family == Architecture::kJasper ? "5x1-dense" : "",
                              .width = 0.01F}),
        "");
    model.weights = model.topology.InitialWeights(1);
    const auto device = Open(GetParam());
    BatchTrainer trainer(*device, model, {.algorithm = Algorithm::kNovoGrad});
    std::vector<Batch> batches = {BatchOf({30, 21, 30}), BatchOf({7, 29}), BatchOf({30, 21, 30})};
    for (Batch& batch : batches) {
      for (std::span<const int>& labels : batch.labels) labels = labels.first(2);
    }
    trainer.DryRun(batches.front());
    for (const Batch& batch : batches) {
      const cudasim::Counters before = cudasim::ReadCounters();
      ASSERT_TRUE(trainer.Train(batch, 1, 1e-3));
      EXPECT_EQ(cudasim::ReadCounters().allocations, before.allocations);
      EXPECT_EQ(cudasim::ReadCounters().synchronizations, before.synchronizations + 1);
    }
  }
}

TEST_P(GpuStepTest, AfterTheDryRunNoStepOfACorpusAllocates) {
  const TemporaryFolder folder;
  const CorpusSource source = {"ark:" + folder.Path("feats"), "ark:" + folder.Path("labels"), {}};
  TableWriter features(source.features);
  TableWriter labels(source.labels);
  Random random(1);
  for (int i = 0; i < 40; ++i) {
    const int length = random.Integer(4, 40);
    features.Write(std::to_string(i), RandomMatrix(length, kInputs, i));
    labels.Write(std::to_string(i), IntVector(random.Integer(1, length / 2), 1 + i % 39));
  }
  features.Commit();
  labels.Commit();

  const Model model = SmallModel();
  const BatchOptions batches = {
      .num_sequences = 9, .frame_limit = 120, .order = BatchOrder::kRandom};
  const AugmentOptions augment = {.tempo = 0.3};
  Synchronizer alone;
  const Corpus corpus(source, {}, model, batches.frame_limit, alone);
  const auto device = Open(GetParam());
  const auto trainer =
      NewPreallocatedTrainer(*device, model, {.clip_norm = 1}, {}, {{corpus, batches, augment}}, 1);

  const BatchPlan plan = PlanBatches(corpus.lengths(), batches, random);
  DataLoader loader(corpus, model.pipeline, augment);
  loader.Start(plan, random);
  AllReducer reducer(*device, alone);
  DataParallelWorker worker(*device, *trainer, reducer, {}, {});
  BlockStats block;
  const cudasim::Counters before = cudasim::ReadCounters();
  for (size_t step = 0; step < plan.size(); ++step) worker.Step(loader, 1e-3, block);
  EXPECT_EQ(block.metrics.utterances, 40);
  EXPECT_EQ(cudasim::ReadCounters().allocations, before.allocations);
  EXPECT_EQ(cudasim::ReadCounters().synchronizations, before.synchronizations + std::ssize(plan));
}

TEST_P(GpuStepTest, AveragingStaysOnTheDeviceAndGivesTheBitsOfTheCpu) {
  const Matrix start = RandomMatrix(1, 300, 1);
  const auto average_twice = [&](Device& device) {
    Synchronizer alone;
    AllReducer reducer(device, alone);
    ModelAverager averager(device, reducer, start.values(), /*num_channels=*/20, {});
    Buffer values(device);
    for (const int block : {2, 3}) {
      device.Upload(RandomMatrix(1, 300, block).values(), values.Resize(1, 300));
      const cudasim::Counters before = cudasim::ReadCounters();
      averager.Average(/*share=*/0.9, /*momentum=*/0.7, values.tensor());
      // A download would have to wait for the device.
      EXPECT_EQ(cudasim::ReadCounters().synchronizations, before.synchronizations);
      EXPECT_EQ(cudasim::ReadCounters().allocations, before.allocations);
    }
    std::vector<float> result(300);
    device.Download(values.tensor(), result);
    return result;
  };
  EXPECT_EQ(average_twice(*Open(GetParam())), average_twice(*NewCpuDevice(1)));
}

TEST_P(GpuStepTest, OrderOfThreadsChangesNoBit) {
  const auto train = [](Order order) {
    const auto device = Open(GetParam(), order);
    BatchTrainer trainer(*device, SmallModel(), {.algorithm = Algorithm::kAdamW, .clip_norm = 1});
    for (int step = 1; step <= 2; ++step) {
      EXPECT_TRUE(trainer.Train(BatchOf({40, 3, 37, 20}), step, 1e-2));
    }
    return trainer.network().DownloadWeights();
  };
  const std::vector<float> weights = train(Order::kForward);
  EXPECT_NE(weights, SmallModel().weights.ToVector());
  EXPECT_EQ(train(Order::kReversed), weights);
  EXPECT_EQ(train(Order::kShuffled), weights);
}

TEST_P(GpuStepTest, AnyThreadComputesOnTheDevicesOwnGpu) {
  const Cards cards("3", "9.0");
  const auto device = Open(GetParam(), Order::kShuffled, /*index=*/2);
  std::thread([&] {
    EXPECT_TRUE(BatchTrainer(*device, SmallModel(), {}).Train(BatchOf({4}), 1, 1e-3));
  }).join();
  EXPECT_THAT(cudasim::OpenedContexts(), ElementsAre(2));
  EXPECT_EQ(device->Uuid(), SimulatedPlugin(Order::kShuffled).ListGpus()[2].uuid);
  EXPECT_THAT(device->Description(), HasSubstr("GPU 2 (Simulated GPU, compute capability 9.0"));
}

TEST(SimulatedCardTest, PrecisionThatTheCardLacksIsRefusedByName) {
  const Cards cards("1", "7.0");
  EXPECT_THAT([] { Open(Precision::kBf16); },
              ThrowsMessage<Error>(AllOf(HasSubstr("--precision=bf16"), HasSubstr("7.0"),
                                         HasSubstr("Use --precision=fp16 or fp32"))));
  EXPECT_THAT([] { Open(Precision::kTf32); }, ThrowsMessage<Error>(HasSubstr("--precision=tf32")));
  EXPECT_THAT(Open(Precision::kFp16)->Description(), HasSubstr("fp16"));
}

TEST(SimulatedCardTest, CardThatTheBuildHasNoCodeForIsRefusedByName) {
  const Cards cards("1", "6.1");
  EXPECT_THAT([] { Open(Precision::kFp32); },
              ThrowsMessage<Error>(AllOf(HasSubstr("Simulated GPU, compute capability 6.1"),
                                         HasSubstr("OSSICLE_CUDA_ARCHITECTURES=61"),
                                         HasSubstr("CUDA 12"))));
}

#endif

}  // namespace
}  // namespace ossicle

#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <new>

#include "cpu/cpu-device.h"
#include "layers/architectures.h"
#include "support/matrices.h"
#include "train/batch-trainer.h"

namespace {

std::atomic<int> aligned_allocations = 0;

}  // namespace

// All of the CPU device's tensors and packed weights come through these.
void* operator new(size_t size, std::align_val_t alignment) {
  ++aligned_allocations;
  void* memory = nullptr;
  if (posix_memalign(&memory, static_cast<size_t>(alignment), size) != 0) throw std::bad_alloc();
  return memory;
}
void operator delete(void* memory, std::align_val_t) noexcept { std::free(memory); }
void operator delete(void* memory, size_t, std::align_val_t) noexcept { std::free(memory); }

namespace ossicle {
namespace {

TEST(BatchTrainerTest, LearnsABatchAndAllocatesNoTensorOnceWarm) {
  Model model;
  model.topology = Topology::Parse(
      DescribeArchitecture({.input_dim = 5, .output_dim = 4, .num_layers = 2, .cell_dim = 16}), "");
  model.weights = model.topology.InitialWeights(1);
  const std::vector<int> first = {1, 2, 2}, second = {3, 1};
  const Matrix features = RandomMatrix(20, 5, 2);
  const Batch batch = {.layout = SequenceLayout(std::vector{12, 8}),
                       .features = {features.values().begin(), features.values().end()},
                       .keys = {"a", "b"},
                       .labels = {first, second},
                       .dropout_keys = {1, 2}};
  const auto device = NewCpuDevice(2);
  BatchTrainer trainer(*device, model, {.algorithm = Algorithm::kAdamW});

  const Metrics before = trainer.Evaluate(batch);
  ASSERT_TRUE(trainer.Train(batch, 1, 0.02));
  const int allocations = aligned_allocations;
  for (int step = 2; step <= 100; ++step) ASSERT_TRUE(trainer.Train(batch, step, 0.02));
  EXPECT_GT(allocations, 0);
  EXPECT_EQ(aligned_allocations, allocations);

  const Metrics after = trainer.Evaluate(batch);
  EXPECT_LT(after.loss, before.loss / 20);
  EXPECT_EQ(after.labels, 5);
  EXPECT_EQ(after.TokenAccuracy(), 100);
}

}  // namespace
}  // namespace ossicle

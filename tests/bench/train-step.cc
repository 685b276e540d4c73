#include <algorithm>
#include <functional>

#include "base/timer.h"
#include "base/tool.h"
#include "gpu/select-device.h"
#include "instruction-set.h"
#include "model/scorer.h"
#include "random-batch.h"
#include "train/batch-trainer.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Time a training step, or a part of one, as train_step.py does in PyTorch.",
    .example = "train-step --use-gpu=yes --utterances=64 --steps=20",
    .details =
        "Prints frames a second, and for a whole step, its share of the peak and its GFLOP/s.",
};

enum class Work { kTrain, kScore, kCtc };

struct StepOptions {
  WorkloadOptions workload;
  Work work = Work::kTrain;
  int steps = 3;
  bool warm_up = true;

  void Register(Options& options) {
    options.AddChoice("work", &work,
                      {{"train", Work::kTrain}, {"score", Work::kScore}, {"ctc", Work::kCtc}},
                      "The whole step, the scores alone, or the loss and its gradient alone.");
    workload.Register(options);
    options.Add("steps", &steps, "Steps to take the median of.");
    options.Add("warm-up", &warm_up, "First take a third as many steps that do not count.");
  }
};

std::vector<float> Noise(int rows, int cols) {
  Random random(2);
  std::vector<float> values(static_cast<size_t>(rows) * cols);
  for (float& value : values) value = random.Gaussian();
  return values;
}

double MedianSeconds(const StepOptions& options, const std::function<void(int step)>& work) {
  const int warm_up = options.warm_up ? (options.steps + 2) / 3 : 0;
  std::vector<double> seconds;
  for (int step = 1; step <= warm_up + options.steps; ++step) {
    const Timer timer;
    work(step);
    if (step > warm_up) seconds.push_back(timer.Seconds());
  }
  std::ranges::sort(seconds);
  return seconds[seconds.size() / 2];
}

void TimeTraining(Device& device, const StepOptions& options, Model& model, Batch& batch) {
  const Topology& topology = model.topology;
  batch.features = Noise(batch.layout.num_frames(), topology.input_dim());
  BatchTrainer trainer(device, model, {.algorithm = Algorithm::kAdamW});
  model.weights = std::vector<float>();
  const double seconds = MedianSeconds(options, [&](int step) {
    trainer.ForwardBackward(batch);
    device.Prefetch(batch.features);
    if (!trainer.Update(batch, trainer.SizeOf(batch), step, 1e-3F))
      throw Error("the step was skipped.");
  });
  const double rate = batch.layout.num_frames() / seconds;
  const double operations = 6 * rate * topology.MultiplyAdds() / topology.stride();
  fmt::print("{:.0f} {:.3f} {:.0f}\n", rate, operations / device.MeasurePeakRate(),
             operations / 1e9);
}

void TimeScoring(Device& device, const StepOptions& options, const Model& model,
                 const SequenceLayout& layout) {
  const int dim = model.topology.input_dim();
  std::vector<Matrix> inputs;
  inputs.reserve(layout.num_sequences());
  for (int i = 0; i < layout.num_sequences(); ++i) {
    inputs.emplace_back(layout.length(i), dim, Noise(layout.length(i), dim));
  }
  const Weights weights(device, model);
  Scorer scorer(device, weights, model);
  const double seconds = MedianSeconds(options, [&](int) { scorer.Forward(inputs); });
  fmt::print("{:.0f}\n", layout.num_frames() / seconds);
}

void TimeCtc(Device& device, const StepOptions& options, const Batch& batch) {
  const int frames = batch.layout.num_frames();
  Buffer logits(device), gradient(device), losses(device);
  device.Upload(Noise(frames, options.workload.outputs),
                logits.Resize(frames, options.workload.outputs));
  std::vector<float> fetched(options.workload.utterances);
  const double seconds = MedianSeconds(options, [&](int) {
    device.CtcLoss(logits.tensor(), batch.layout, batch.labels,
                   gradient.Resize(frames, options.workload.outputs),
                   losses.Resize(1, options.workload.utterances));
    device.Download(losses.tensor(), fetched);
  });
  fmt::print("{:.0f}\n", frames / seconds);
}

void Measure(Device& device, const StepOptions& options) {
  RequireAtLeast("--steps", options.steps, 1);
  Model model;
  model.topology = options.workload.ReadTopology();
  RandomBatch random(options.workload, model.topology.output_dim());
  Batch& batch = random.batch();
  if (options.work == Work::kCtc) return TimeCtc(device, options, batch);
  model.weights = model.topology.InitialWeights(1);
  if (options.work == Work::kScore) return TimeScoring(device, options, model, batch.layout);
  TimeTraining(device, options, model, batch);
}

int Main(int argc, char** argv) {
  DeviceOptions device = {.precision = Precision::kFp32};
  InstructionSetOptions instruction_set;
  StepOptions step;
  return Tool(kDoc)
      .With(device)
      .With(instruction_set)
      .With(step)
      .Run(argc, argv, [&](const Arguments&) {
        instruction_set.Apply();
        Measure(*SelectTrainingDevice(device), step);
      });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }

#include <algorithm>
#include <functional>

#include "base/timer.h"
#include "base/tool.h"
#include "gpu/select-device.h"
#include "instruction-set.h"
#include "io/input.h"
#include "layers/architectures.h"
#include "model/scorer.h"
#include "train/batch-trainer.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Time a training step, or a part of one, as train_step.py does in PyTorch.",
    .example = "train-step --use-gpu=yes --utterances=64 --steps=20",
    .details =
        "Prints frames a second, and for a whole step, its share of the peak and its GFLOP/s.",
};

constexpr int kFramesPerLabel = 8;
constexpr int kInputs = 120;

enum class Work { kTrain, kScore, kCtc };

struct StepOptions {
  Work work = Work::kTrain;
  int utterances = 16;
  int frames = 200;
  int shortest = 0;
  int outputs = 72;
  int labels = 0;
  int steps = 3;
  bool warm_up = true;
  std::string proto;

  void Register(Options& options) {
    options.AddChoice("work", &work,
                      {{"train", Work::kTrain}, {"score", Work::kScore}, {"ctc", Work::kCtc}},
                      "The whole step, the scores alone, or the loss and its gradient alone.");
    options.Add("utterances", &utterances, "Utterances in the batch.");
    options.Add("frames", &frames, "Frames in each utterance.");
    options.Add("shortest", &shortest, "If not 0, the lengths fall evenly from --frames to this.");
    options.Add("outputs", &outputs, "Outputs of the BLSTM.");
    options.Add("labels", &labels, "Labels of each utterance; 0 is one for each 8 frames.");
    options.Add("steps", &steps, "Steps to take the median of.");
    options.Add("warm-up", &warm_up, "First take a third as many steps that do not count.");
    options.Add("proto", &proto, "A topology, in place of the 4 x 320 BLSTM.");
  }

  int Length(int utterance) const {
    if (shortest == 0) return frames;
    return frames - (frames - shortest) * utterance / std::max(1, utterances - 1);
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
  device.Upload(Noise(frames, options.outputs), logits.Resize(frames, options.outputs));
  std::vector<float> fetched(options.utterances);
  const double seconds = MedianSeconds(options, [&](int) {
    device.CtcLoss(logits.tensor(), batch.layout, batch.labels,
                   gradient.Resize(frames, options.outputs), losses.Resize(1, options.utterances));
    device.Download(losses.tensor(), fetched);
  });
  fmt::print("{:.0f}\n", frames / seconds);
}

void Measure(Device& device, const StepOptions& options) {
  RequireAtLeast("--utterances", options.utterances, 1);
  RequireAtLeast("--frames", options.frames, kFramesPerLabel);
  if (options.shortest != 0) {
    RequireInRange("--shortest", options.shortest, kFramesPerLabel, options.frames);
  }
  RequireAtLeast("--steps", options.steps, 1);
  const ArchitectureOptions blstm = {
      .input_dim = kInputs, .output_dim = options.outputs, .peepholes = false};
  Model model;
  model.topology = Topology::Parse(
      options.proto.empty() ? DescribeArchitecture(blstm) : ReadAll(options.proto), options.proto);

  Random random(1);
  Batch batch;
  std::vector<std::vector<int>> labels(options.utterances);
  for (int i = 0; i < options.utterances; ++i) {
    labels[i].resize(options.labels > 0 ? options.labels : options.Length(i) / kFramesPerLabel);
    for (int& label : labels[i]) label = random.Integer(1, model.topology.output_dim() - 1);
    batch.layout.Append(options.Length(i));
    batch.labels.emplace_back(labels[i]);
    batch.keys.emplace_back("random");
    batch.dropout_keys.push_back(batch.keys.size());
  }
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

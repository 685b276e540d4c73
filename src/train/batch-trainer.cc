#include "train/batch-trainer.h"

#include <cmath>

#include "base/log.h"
#include "score/edit-distance.h"

namespace ossicle {
namespace {

/// Greedy CTC decoding: merges repeats, and then drops the blanks.
void CollapsePath(std::span<const float> columns, std::vector<int>& labels) {
  labels.clear();
  float previous = 0;
  for (const float column : columns) {
    if (column != 0 && column != previous) labels.push_back(static_cast<int>(column));
    previous = column;
  }
}

}  // namespace

template <typename T>
BatchTrainer::Results<T>::Results(T* data, BatchSize size)
    : gradient_norm{data, 1, 1},
      losses{data + 1, 1, static_cast<int>(size.utterances)},
      best_columns{data + 1 + size.utterances, 1, static_cast<int>(size.frames)} {}

BatchTrainer::BatchTrainer(Device& device, const Model& model, const OptimizerOptions& options,
                           const StepSetup& setup)
    : device_(device),
      setup_(setup),
      network_(device, model.topology, model.weights,
               {.recompute = setup.recompute,
                .intermediate = setup.loss.intermediate_weight > 0,
                .constants = setup.constants}),
      optimizer_(device, network_, options),
      logit_gradient_(device),
      intermediate_gradient_(device),
      intermediate_losses_(device),
      results_(device) {}

BatchSize BatchTrainer::SizeOf(const Batch& batch) const {
  BatchSize size = {.utterances = batch.layout.num_sequences()};
  for (int s = 0; s < size.utterances; ++s) {
    size.frames += network_.topology().OutputLength(batch.layout.length(s));
  }
  return size;
}

void BatchTrainer::ForwardBackward(const Batch& batch, float loss_scale,
                                   const DataParallelHooks& hooks) {
  loss_scale_ = loss_scale;
  const ConstTensor logits =
      network_.Forward(batch.layout, batch.features, batch.dropout_keys, hooks);
  const bool frozen = optimizer_.thaw().frozen();
  if (batch.empty()) return frozen ? network_.BackwardOutputLayer({}) : network_.Backward({});
  const float share = setup_.loss.intermediate_weight;
  ComputeLoss(batch, logits, loss_scale * (1 - share));
  if (batch.consistency_weight > 0) {
    device_.AddConsistencyGradient(loss_scale * batch.consistency_weight, logits,
                                   logit_gradient_.tensor());
  }
  if (frozen) return network_.BackwardOutputLayer(logit_gradient_.tensor());
  network_.Backward(
      logit_gradient_.tensor(),
      share > 0 ? DifferentiateIntermediateLoss(batch, loss_scale * share) : ConstTensor());
}

ConstTensor BatchTrainer::DifferentiateIntermediateLoss(const Batch& batch, float weight) {
  const ConstTensor logits = network_.IntermediateLogits();
  const Tensor gradient = intermediate_gradient_.Resize(logits.rows, logits.cols);
  device_.CtcLoss(logits, network_.output_layout(), batch.labels, gradient,
                  intermediate_losses_.Resize(1, batch.layout.num_sequences()));
  device_.Scale(weight, gradient);
  return gradient;
}

void BatchTrainer::StartUpdate(const Batch& batch, BatchSize total, int64_t step,
                               float learn_rate) {
  optimizer_.Step(step, learn_rate, total, DeviceResults(batch).gradient_norm, loss_scale_);
}

std::optional<Metrics> BatchTrainer::FinishUpdate(const Batch& batch) {
  const Results<const float> results = DownloadResults(batch);
  if (!std::isfinite(*results.gradient_norm.data)) return std::nullopt;
  return ComputeMetrics(batch, results);
}

Metrics BatchTrainer::FinishWithoutUpdate(const Batch& batch) {
  // The norm is downloaded with the rest, so must be defined.
  device_.Zero(DeviceResults(batch).gradient_norm);
  return ComputeMetrics(batch, DownloadResults(batch));
}

std::string BatchTrainer::NameSuspects(const Batch& batch) const {
  constexpr size_t kMostNames = 16;
  const Results<const float> results(host_results_.data(), SizeOf(batch));
  std::string not_finite;
  std::string first_few;
  for (size_t s = 0; s < batch.keys.size(); ++s) {
    if (!std::isfinite(results.losses.data[s])) not_finite += fmt::format(" {}", batch.keys[s]);
    if (s < kMostNames) first_few += fmt::format(" {}", batch.keys[s]);
  }
  if (!not_finite.empty()) return not_finite;
  return batch.keys.size() > kMostNames ? first_few + " ..." : first_few;
}

void BatchTrainer::DryRun(const Batch& batch) {
  device_.Prefetch(batch.features);
  ForwardBackward(batch);
  device_.Norm(network_.gradient(), DeviceResults(batch).gradient_norm);
  DownloadResults(batch);
}

Metrics BatchTrainer::Evaluate(const Batch& batch) {
  if (batch.empty()) return {};
  ComputeLoss(batch, network_.Score(batch.layout, batch.features));
  return FinishWithoutUpdate(batch);
}

BatchTrainer::Results<float> BatchTrainer::DeviceResults(const Batch& batch) {
  const BatchSize size = SizeOf(batch);
  return {results_.Resize(1, 1 + size.utterances + size.frames).data, size};
}

void BatchTrainer::ComputeLoss(const Batch& batch, ConstTensor logits, float weight) {
  const Results<float> results = DeviceResults(batch);
  const SequenceLayout& layout = network_.output_layout();
  const Tensor gradient = logit_gradient_.Resize(logits.rows, logits.cols);
  device_.CtcLoss(logits, layout, batch.labels, gradient, results.losses);
  if (setup_.denominator != nullptr) {
    device_.Scale(1 + setup_.loss.crf_ctc_weight, gradient);
    device_.AddGraphLogSum(setup_.denominator->graph(), logits, layout, gradient, results.losses);
  }
  if (weight != 1) device_.Scale(weight, gradient);
  device_.ArgMax(logits, results.best_columns);
}

BatchTrainer::Results<const float> BatchTrainer::DownloadResults(const Batch& batch) {
  host_results_.resize(results_.tensor().size());
  device_.Download(results_.tensor(), host_results_);
  return {host_results_.data(), SizeOf(batch)};
}

Metrics BatchTrainer::ComputeMetrics(const Batch& batch, const Results<const float>& results) {
  Metrics metrics;
  for (int s = 0; s < batch.layout.num_sequences(); ++s) {
    if (!std::isfinite(results.losses.data[s])) {
      Warn("skipping {}: its loss is not finite.", batch.keys[s]);
      continue;
    }
    const SequenceLayout& layout = network_.output_layout();
    CollapsePath(std::span(results.best_columns.data + layout.start(s), layout.length(s)),
                 decoded_);
    const Denominator* denominator = setup_.denominator;
    const float loss = results.losses.data[s];
    metrics +=
        {.loss = denominator != nullptr ? denominator->WholeLoss(batch.labels[s], loss) : loss,
         .utterances = 1,
         .labels = std::ssize(batch.labels[s]),
         .errors = EditDistance(batch.labels[s], decoded_)};
  }
  return metrics;
}

}  // namespace ossicle

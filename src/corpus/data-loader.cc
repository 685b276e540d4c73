#include "corpus/data-loader.h"

#include "io/table-reader.h"

namespace ossicle {

DataLoader::DataLoader(const Corpus& corpus, const PipelineOptions& pipeline,
                       const AugmentOptions& augment)
    : corpus_(corpus), pipeline_(pipeline, corpus.speakers()), augment_(augment) {}

void DataLoader::Start(std::span<const std::vector<int>> plan, Random random) {
  Stop();
  num_planned_ = plan.size();
  num_loaded_ = num_taken_ = 0;
  stopping_ = false;
  failure_ = nullptr;
  thread_ = std::thread([this, plan, random] {
    try {
      LoadAll(plan, random);
    } catch (...) {
      const std::lock_guard lock(mutex_);
      failure_ = std::current_exception();
      changed_.notify_all();
    }
  });
}

void DataLoader::Stop() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

const Batch* DataLoader::Next() {
  std::unique_lock lock(mutex_);
  if (num_taken_ == num_planned_) return nullptr;
  changed_.wait(lock, [&] { return num_loaded_ > num_taken_ || failure_; });
  if (num_loaded_ == num_taken_) std::rethrow_exception(failure_);
  changed_.notify_all();
  return &ring_[num_taken_++ % ring_.size()];
}

const Batch* DataLoader::Peek() {
  const std::lock_guard lock(mutex_);
  return num_loaded_ > num_taken_ ? &ring_[num_taken_ % ring_.size()] : nullptr;
}

void DataLoader::LoadAll(std::span<const std::vector<int>> plan, Random random) {
  for (size_t i = 0; i < plan.size(); ++i) {
    {
      std::unique_lock lock(mutex_);
      // The batch that was taken last is still in use.
      changed_.wait(lock, [&] { return stopping_ || i + 1 < num_taken_ + ring_.size(); });
      if (stopping_) return;
    }
    Load(plan[i], random, ring_[i % ring_.size()]);
    const std::lock_guard lock(mutex_);
    ++num_loaded_;
    changed_.notify_all();
  }
}

void DataLoader::Load(std::span<const int> indices, Random random, Batch& batch) {
  batch.Clear();
  batch.consistency_weight = augment_.consistency_weight;
  std::vector<std::pair<const Utterance*, Matrix>> second_views;
  for (const int index : indices) {
    const Utterance& utterance = corpus_.utterances()[index];
    try {
      At(utterance.key(), [&] {
        Matrix features = ReadNormalized(utterance);
        if (augment_.NumViews() > 1) second_views.emplace_back(&utterance, features);
        Append(utterance, std::move(features), random, /*view=*/0, batch);
      });
      batch.stored_frames += utterance.stored_frames();
    } catch (const Skip& skip) {
      Warn("skipping {}: {}", utterance.key(), skip.what());
      batch.has_bad_features = true;
    }
  }
  for (auto& [utterance, features] : second_views) {
    Append(*utterance, std::move(features), random, /*view=*/1, batch);
  }
}

Matrix DataLoader::ReadNormalized(const Utterance& utterance) {
  const auto& [key, location, shape] = utterance.entry;
  Matrix features = ReadAt<Matrix>(opener_, location);
  if (features.rows() != shape.rows || features.cols() != shape.cols) {
    throw Error("{} changed during the run. Start the run again.", location.input);
  }
  // Training hears what scoring will, unless that leaves the labels no room.
  const std::vector<int> speech = corpus_.pauses().SpeechFrames(features);
  if (std::ssize(speech) < features.rows() && std::ssize(speech) >= utterance.min_frames) {
    features = SelectFrames(features, speech);
  }
  pipeline_.Normalize(key, &features);
  return features;
}

void DataLoader::Append(const Utterance& utterance, Matrix features, Random random, int view,
                        Batch& batch) {
  random = random.For(utterance.key());
  features = pipeline_.Expand(
      Augment(std::move(features), augment_, utterance.min_frames, random.For("augment"), view));
  batch.features.insert(batch.features.end(), features.values().begin(), features.values().end());
  // The texts seed the masks, so rewording one would change what a seed gives.
  Random dropout = random.For(view == 0 ? "dropout" : "twin's dropout");
  batch.Append(utterance.key(), features.rows(), utterance.labels,
               static_cast<uint32_t>(dropout.Bits()));
}

}  // namespace ossicle

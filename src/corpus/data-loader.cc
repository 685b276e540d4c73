#include "corpus/data-loader.h"

#include "augment/feature-augment.h"
#include "augment/waveform-augment.h"
#include "corpus/audio-loader.h"
#include "io/table-reader.h"

namespace ossicle {

DataLoader::DataLoader(const Corpus& corpus, const PipelineOptions& pipeline,
                       const AugmentOptions& augment)
    : corpus_(corpus), pipeline_(pipeline, corpus.speakers()), augment_(augment) {
  if (!corpus.from_audio()) return;
  audio_ = std::make_unique<AudioLoader>(corpus, pipeline, augment);
  augment_.speed = 0;
}

DataLoader::~DataLoader() { Stop(); }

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
  std::vector<Views> from_audio;
  if (audio_) from_audio = audio_->Load(indices, random);
  for (size_t i = 0; i < indices.size(); ++i) {
    const Utterance& utterance = corpus_.utterances()[indices[i]];
    try {
      At(utterance.key(), [&] {
        Views views = audio_ ? std::move(from_audio[i]) : ReadViews(utterance);
        for (Matrix& view : views) pipeline_.Normalize(utterance.key(), &view);
        if (views.size() > 1) second_views.emplace_back(&utterance, std::move(views[1]));
        Append(utterance, std::move(views[0]), random, /*view=*/0, batch);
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

Views DataLoader::ReadViews(const Utterance& utterance) {
  const auto& [key, location, shape, clip] = utterance.entry;
  Matrix features = ReadAt<Matrix>(opener_, location);
  if (features.rows() != shape.rows || features.cols() != shape.cols) {
    throw Error("{} changed during the run. Start the run again.", location.input);
  }
  const std::vector<int> kept = corpus_.FramesToKeep(utterance, features);
  Views views;
  views.push_back(kept.empty() ? std::move(features) : SelectFrames(features, kept));
  if (augment_.NumViews() > 1) views.push_back(views.front());
  return views;
}

void DataLoader::Append(const Utterance& utterance, Matrix features, Random random, int view,
                        Batch& batch) {
  random = random.For(utterance.key());
  const Random draws = random.For("augment");
  if (const FeatureOptions& options = corpus_.feature_options();
      options.kind == FeatureKind::kWaveform) {
    features = AugmentWaveform(features, options.sample_frequency, augment_, utterance.min_frames,
                               draws, view);
  } else {
    features = Augment(std::move(features), augment_, utterance.min_frames, draws, view,
                       options.PitchDim());
  }
  features = pipeline_.Expand(std::move(features));
  batch.features.insert(batch.features.end(), features.values().begin(), features.values().end());
  // The texts seed the masks, so rewording one would change what a seed gives.
  Random dropout = random.For(view == 0 ? "dropout" : "twin's dropout");
  batch.Append(utterance.key(), features.rows(), utterance.labels,
               static_cast<uint32_t>(dropout.Bits()));
}

}  // namespace ossicle

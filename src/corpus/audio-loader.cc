#include "corpus/audio-loader.h"

#include <algorithm>

#include "augment/signal.h"
#include "corpus/audio-index.h"

namespace ossicle {
namespace {

/// Babble is made of so many utterances, evenly spread over the corpus. They are few enough to stay
/// decoded, where a fresh choice would multiply the cost of reading.
constexpr int64_t kNumTalkers = 256;

/// In use, a noisy speaker is normalised by noisy statistics, but the corpus has only clean ones.
/// So this undoes what distortion did to the utterance's own means and variances. The clean
/// statistics then act as if the speaker's had moved as much as the utterance's did.
void RestoreStatistics(const Matrix& clean, bool norm_vars, Matrix& distorted) {
  DoubleMatrix before;
  DoubleMatrix after;
  AccumulateCmvnStats(clean, &before);
  AccumulateCmvnStats(distorted, &after);
  ApplyCmvn(after, norm_vars, &distorted);
  ReverseCmvn(before, norm_vars, &distorted);
}

}  // namespace

AudioLoader::AudioLoader(const Corpus& corpus, const PipelineOptions& pipeline,
                         const AugmentOptions& augment)
    : corpus_(corpus),
      pipeline_(pipeline),
      augment_(augment),
      distorter_(augment.distortion),
      pool_(corpus.num_threads()),
      streams_(pool_.num_threads(), FeatureStream(corpus.feature_options())) {}

std::vector<Views> AudioLoader::Load(std::span<const int> indices, Random random) {
  std::vector<Views> loaded(indices.size());
  pool_.For(pool_.num_threads(), [&](int thread) {
    for (size_t i = thread; i < indices.size(); i += streams_.size()) {
      const std::string& key = corpus_.utterances()[indices[i]].key();
      loaded[i] = At(key, [&] {
        return LoadUtterance(indices[i], random.For(key).For("audio"), streams_[thread]);
      });
    }
  });
  return loaded;
}

Views AudioLoader::LoadUtterance(int index, Random random, FeatureStream& stream) {
  const Utterance& utterance = corpus_.utterances()[index];
  SharedSamples speech = Read(index, utterances_);
  Matrix clean;
  if (augment_.speed > 0) {
    Samples changed = ChangeSpeed(*speech, 1 + random.Uniform(-augment_.speed, augment_.speed));
    clean = ComputeFeatures(utterance.key(), changed, stream);
    if (clean.rows() >= utterance.min_frames)
      speech = std::make_shared<Samples>(std::move(changed));
  }
  if (clean.rows() < utterance.min_frames) {
    clean = ComputeFeatures(utterance.key(), *speech, stream);
    if (clean.rows() != utterance.stored_frames()) {
      throw Error("its audio changed during the run. Start the run again.");
    }
  }
  // Pauses are found in the clean audio, as noise could make words pass for them.
  const std::vector<int> kept = corpus_.FramesToKeep(utterance, clean);
  if (!kept.empty()) clean = SelectFrames(clean, kept);

  Views views(augment_.NumViews(), clean);
  if (!augment_.distortion.enabled()) return views;
  const int sample_rate = static_cast<int>(stream.options().sample_frequency);
  const auto talker = [&](size_t size, Random draws) { return DrawTalker(index, size, draws); };
  for (size_t view = 0; view < views.size(); ++view) {
    Samples distorted = *speech;
    if (!distorter_.Distort(sample_rate, random.For(view), talker, distorted)) continue;
    views[view] = ComputeFeatures(utterance.key(), distorted, stream);
    if (!kept.empty()) views[view] = SelectFrames(views[view], kept);
    if (pipeline_.cmvn == CmvnScope::kSpeaker) {
      RestoreStatistics(clean, pipeline_.norm_vars, views[view]);
    }
  }
  return views;
}

SharedSamples AudioLoader::Read(int index, SampleCache& cache) const {
  return cache.Get(index, [&] {
    const FeatureEntry& entry = corpus_.utterances()[index].entry;
    Samples samples = ReadSamples(entry, corpus_.feature_options().sample_frequency);
    if (samples.empty()) throw Error("{} has become silent during the run.", entry.clip.source);
    return samples;
  });
}

Samples AudioLoader::DrawTalker(int listener, size_t size, Random random) {
  const int64_t num_utterances = std::ssize(corpus_.utterances());
  int64_t index = random.Integer(0, kNumTalkers - 1) * num_utterances / kNumTalkers;
  if (index == listener) index = (index + 1) % num_utterances;
  const SharedSamples speech = Read(static_cast<int>(index), talkers_);
  Samples excerpt;
  for (ptrdiff_t first = random.Integer(0, static_cast<int>(speech->size()) - 1);
       excerpt.size() < size; first = 0) {
    excerpt.insert(excerpt.end(), speech->begin() + first, speech->end());
  }
  excerpt.resize(size);
  return excerpt;
}

}  // namespace ossicle

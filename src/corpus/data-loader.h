#pragma once

#include <array>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "augment/augment-options.h"
#include "corpus/batch.h"
#include "corpus/corpus.h"

namespace ossicle {

class AudioLoader;

/// Reads, normalises, augments and stacks the batches of a corpus in a thread of its own, a few
/// ahead of need.
class DataLoader {
 public:
  DataLoader(const Corpus& corpus, const PipelineOptions& pipeline, const AugmentOptions& augment);
  ~DataLoader();

  /// Begins a pass over `plan`, which must outlive it. An utterance's random draws depend only on
  /// `random` and its id.
  void Start(std::span<const std::vector<int>> plan, Random random);

  /// The next batch, valid until the next call; null after the last. Throws what loading it threw.
  const Batch* Next();

  /// The batch that Next will give, if it is ready.
  const Batch* Peek();

 private:
  void Stop();
  void LoadAll(std::span<const std::vector<int>> plan, Random random);
  void Load(std::span<const int> indices, Random random, Batch& batch);
  std::vector<Matrix> ReadViews(const Utterance& utterance);
  void Append(const Utterance& utterance, Matrix features, Random random, int view, Batch& batch);

  const Corpus& corpus_;
  FeaturePipeline pipeline_;
  AugmentOptions augment_;  ///< what is left to do after `audio_`
  LocationOpener opener_;
  std::unique_ptr<AudioLoader> audio_;  ///< null for stored features

  std::array<Batch, 4> ring_;
  std::mutex mutex_;
  std::condition_variable changed_;
  size_t num_planned_ = 0;
  size_t num_loaded_ = 0;
  size_t num_taken_ = 0;
  bool stopping_ = false;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace ossicle

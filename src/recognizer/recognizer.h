#pragma once

// Speech recognition as a library:
//
//     const Recognizer recognizer(OpenModel("final.nnet"), {.graph = "exp/graph"});
//
//     // In each thread:
//     const std::unique_ptr<Stream> stream = recognizer.NewStream();
//     stream->Begin(/*sample_rate=*/16000);
//     while (ReadSomeSamples(&samples)) stream->Accept(samples);
//     std::cout << JoinText(stream->Finish().words);
//
// stream.h has an example of live audio. A StreamPool spreads the work over threads, even that of
// one recording.
//
// It reports failure by throwing an Error, and logs only through RecognizerOptions::log. It never
// exits. The only signal that it handles is SIGBUS, once it has mapped a file, and it passes on any
// that is not about its own files: see io/mapped-file.h.

#include <cstdint>
#include <memory>
#include <span>

#include "feat/feature-options.h"
#include "feat/pauses.h"
#include "lang/tokenizer.h"
#include "model/model.h"
#include "model/weights.h"
#include "recognizer/recognizer-options.h"
#include "recognizer/stream.h"

namespace ossicle {

class RecordingDecoder;
class SearchFactory;

/// All that is constant in recognition: a model, its weights on a device, and what is
/// searched. Any number of threads may share one.
class Recognizer {
 public:
  /// Throws an Error if the model, the graph and the options do not fit together. All recognizers
  /// of a process that ask for a GPU get the same one, which stays locked until the process ends.
  Recognizer(Model model, RecognizerOptions options);
  ~Recognizer();
  Recognizer(const Recognizer&) = delete;
  Recognizer& operator=(const Recognizer&) = delete;

  /// The recognizer must outlive the stream. With an `engine`, the stream has no working memory for
  /// the network, and calls that for each window. Many streams can so take turns on a few engines.
  std::unique_ptr<Stream> NewStream(Batcher::Engine engine = {}) const;

  /// Runs the network in working memory of its own, for one thread at a time.
  Batcher::Engine NewEngine() const;

  /// These phrases and the recognizer's own, for any number of its recordings. It opens no file
  /// that they name. Throws an Error, which begins with its place, for a phrase that is unusable.
  std::shared_ptr<const PhraseSet> CompilePhrases(std::span<const Phrase> phrases) const;

  /// Whether it could be boosted, without help from the pronunciations of other phrases.
  bool CanBoost(const Phrase& phrase) const;

  const Model& model() const { return model_; }
  int sample_rate() const { return static_cast<int>(features_.sample_frequency); }

  /// The time from one frame of the features to the next, and from one row of scores to the next.
  double FrameSeconds() const;
  double RowSeconds() const { return FrameSeconds() * model_.Subsampling(); }

  bool uses_gpu() const { return !device_->UsesHostMemory(); }
  /// RecognizerOptions::batch_seconds, in frames of the features.
  int64_t batch_frames() const;

  /// Whether live recordings are scored with cached state, and not by windows.
  bool caches_state() const { return caches_state_; }

 private:
  friend class Stream;
  friend class StreamPool;

  Worker NewWorker(GpuFeed* feed, Batcher::Engine engine = {}) const;
  /// Null unless the network is on a GPU.
  std::unique_ptr<GpuFeed> NewGpuFeed(int num_cores) const;
  std::unique_ptr<RecordingDecoder> NewDecoder(const RecordingOptions& recording, TaskQueue& tasks,
                                               Worker& worker) const;

  RecognizerOptions options_;
  Model model_;
  FeatureOptions features_;
  PauseDetector pauses_;
  std::unique_ptr<const SearchFactory> searches_;
  std::shared_ptr<const PhraseSet> own_phrases_;  // Null if there are none.
  std::unique_ptr<Device> device_;  // It holds the weights. Streams compute on its clones.
  std::unique_ptr<const Weights> weights_;
  bool caches_state_ = false;
};

}  // namespace ossicle

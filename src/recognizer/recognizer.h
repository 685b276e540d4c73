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
// A StreamPool spreads the work over threads, even that of one recording.
//
// It reports failure by throwing an Error, and logs only through RecognizerOptions::log. It never
// exits. The only signal that it handles is SIGBUS, once it has mapped a file, and it passes on any
// that is not about its own files: see io/mapped-file.h.

#include <memory>
#include <string>
#include <vector>

#include "feat/feature-options.h"
#include "feat/pauses.h"
#include "lang/tokenizer.h"
#include "model/model.h"
#include "model/weights.h"
#include "recognizer/recognizer-options.h"
#include "recognizer/recording-decoder.h"
#include "recognizer/stream.h"
#include "wfst/decoding-graph.h"

namespace ossicle {

/// All that is constant in recognition: a model, its weights on a device, and what is
/// searched. Any number of threads may share one.
class Recognizer {
 public:
  /// Throws an Error if the model, the graph and the options do not fit together. All recognizers
  /// of a process that ask for a GPU get the same one, which stays locked until the process ends.
  Recognizer(Model model, RecognizerOptions options);
  Recognizer(const Recognizer&) = delete;
  Recognizer& operator=(const Recognizer&) = delete;

  /// The recognizer must outlive the stream.
  std::unique_ptr<Stream> NewStream() const;

 private:
  friend class Stream;
  friend class StreamPool;

  void LoadGraph();
  std::unique_ptr<Search> NewSearch() const;
  Worker NewWorker(GpuFeed* feed) const;
  /// Null unless the network is on a GPU.
  std::unique_ptr<GpuFeed> NewGpuFeed(int num_cores) const;
  std::unique_ptr<RecordingDecoder> NewDecoder(RecordingDecoder::Context context) const;

  RecognizerOptions options_;
  DecodingOptions decoding_;
  Model model_;
  FeatureOptions features_;
  PauseDetector pauses_;
  std::unique_ptr<const DecodingGraph> graph_;  // May be null.
  std::unique_ptr<const Tokenizer> tokenizer_;
  std::unique_ptr<const PrefixDecoder> prefix_decoder_;  // Null without a language model.
  std::vector<float> prior_offsets_;
  std::unique_ptr<Device> device_;  // It holds the weights. Streams compute on its clones.
  std::unique_ptr<const Weights> weights_;
};

}  // namespace ossicle

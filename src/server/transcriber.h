#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <span>

#include "recognizer/recognizer.h"
#include "server/engine-pool.h"
#include "server/live-recognizer.h"
#include "server/openai-request.h"
#include "server/request-phrases.h"
#include "server/server-metrics.h"

namespace ossicle {

/// Shares one recognizer among clients on many threads. Each has its own Stream, and so gets the
/// words that it would get alone, but borrows the network for one window at a time.
///
/// Uploads take turns, and short ones go first unless a long one has waited too long.
/// Live streams have engines of their own, so they wait for no upload. On a GPU, the windows of
/// those who have a turn are scored in batches.
class Transcriber {
 public:
  struct Settings {
    int num_threads = 1;
    double window_seconds = 30;  ///< RecognizerOptions::WindowSeconds
    LiveOptions live = {};
  };

  struct Observer {
    /// Is called often, on any thread, and throws to abandon the upload.
    std::function<void()> check = [] {};
    /// Is given all the words so far, each time that there are more.
    std::function<void(std::span<const WordHypothesis>)> on_words = [](auto) {};
  };

  /// The recognizer, the memory and the metrics must outlive it.
  Transcriber(const Recognizer& recognizer, const Settings& settings, Quota& memory,
              ServerMetrics& metrics);

  /// Throws a Refusal for audio or keywords that are unusable.
  Transcript Transcribe(const TranscriptionRequest& request, const Observer& observer);

  std::unique_ptr<LiveRecognizer> NewLiveRecognizer();

  int num_live_streams() const { return num_live_streams_; }
  int num_waiting() const { return upload_engines_.num_waiting() + live_engines_.num_waiting(); }

 private:
  class LiveStream;

  Transcript TranscribeHere(const TranscriptionRequest& request, const Observer& observer);
  int NumThreadsFor(double seconds) const;
  void YieldToLiveStreams() const;

  const Recognizer& recognizer_;
  const Settings settings_;
  ServerMetrics& metrics_;
  RequestPhrases upload_phrases_;
  RequestPhrases live_phrases_;
  EnginePool upload_engines_;
  EnginePool live_engines_;
  std::atomic<int> num_uploads_ = 0;
  std::atomic<int> num_live_streams_ = 0;
};

}  // namespace ossicle

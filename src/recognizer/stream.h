#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "feat/feature-stream.h"
#include "recognizer/recording-options.h"
#include "recognizer/task-queue.h"
#include "recognizer/transcript.h"
#include "recognizer/worker.h"

namespace ossicle {

class Recognizer;

/// Turns one recording after another into words, on one thread at a time. It keeps its working
/// memory between them, so use it again in preference to making another. For live audio:
///
///     stream.Begin({.sample_rate = 16000, .live = LiveOptions()});
///     while (ReadSomeSamples(&samples)) {
///       stream.Accept(samples);
///       for (const Utterance& utterance : stream.TakeFinals()) Print(utterance);
///       if (!MoreSamplesAreWaiting()) Show(stream.Partial());
///     }
///     Print(stream.Finish());
///
/// The final words depend on the samples alone: not on how they are divided into pieces, nor on the
/// clock, nor on calls of Partial. Memory does not grow, but for final words that nobody has taken.
class Stream {
 public:
  ~Stream();
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  /// Starts a recording, and forgets any earlier one, finished or not.
  void Begin(const RecordingOptions& options);
  void Begin(int sample_rate, std::string name = "the recording",
             std::function<void(double)> on_progress = {});

  /// Takes the next samples of one channel, on the scale of 16-bit integers, and computes all the
  /// final results that they complete.
  ///
  /// This, EndUtterance and Finish throw a Skip for a sample that is not a number, or if no path of
  /// the graph fits a recording that is not live. That ends the recording, and the stream is ready
  /// for the next Begin.
  void Accept(std::span<const float> samples);

  /// Hands over the utterances that have become final, in order. Each has at least one word. Those
  /// of a recording that is not live are the pieces that it was cut into.
  std::vector<Utterance> TakeFinals();

  /// The best guess at a live recording's words since its last final utterance. They have times
  /// if final words do. A model that streams by windows runs its network for this, so leave
  /// it out while audio is waiting. Until there is `partial_seconds` more, the guess is repeated.
  Utterance Partial();

  /// Makes all of a live recording's speech so far final, as a pause would. Its times run on.
  void EndUtterance();

  /// Ends the recording, and returns the words that TakeFinals has not. A recording that had no
  /// speech draws a warning.
  Transcript Finish();

 private:
  friend class Recognizer;
  friend class StreamPool;
  struct Recording;

  Stream(const Recognizer& recognizer, std::shared_ptr<TaskQueue> tasks, GpuFeed* feed,
         Batcher::Engine engine = {});

  Recording& CurrentRecording();
  std::unique_ptr<Recording> TakeRecording();

  const Recognizer& recognizer_;
  FeatureStream features_;
  Worker worker_;
  std::shared_ptr<TaskQueue> tasks_;
  std::unique_ptr<Recording> recording_;  // Null between recordings.
};

}  // namespace ossicle

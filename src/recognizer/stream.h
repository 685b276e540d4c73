#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "feat/feature-stream.h"
#include "recognizer/task-queue.h"
#include "recognizer/transcript.h"
#include "recognizer/worker.h"

namespace ossicle {

class Recognizer;

/// Turns one recording after another into words, on one thread at a time. It keeps its working
/// memory between them, so use it again in preference to making another.
///
/// A recording is cut between words into pieces that fit a window, and its pauses are left out.
/// Memory does not grow with a recording, but for its words.
class Stream {
 public:
  ~Stream();
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  /// Starts a recording, and forgets any earlier one, finished or not. The rate need not be the
  /// model's. `name` is what the transcript and the log call the recording. Accept and Finish
  /// tell `on_progress` how many of its seconds are decoded.
  void Begin(int sample_rate, std::string name = "the recording",
             std::function<void(double)> on_progress = {});

  /// Takes the next samples of one channel, on the scale of 16-bit integers. How they are divided
  /// into pieces has no effect on the transcript.
  ///
  /// This and Finish throw a Skip for a sample that is not a number, or if no path of the graph
  /// fits. That ends the recording, and the stream is ready for the next Begin.
  void Accept(std::span<const float> samples);

  /// Ends the recording. One with no speech has no words, and draws a warning.
  Transcript Finish();

 private:
  friend class Recognizer;
  friend class StreamPool;
  struct Recording;

  Stream(const Recognizer& recognizer, std::shared_ptr<TaskQueue> tasks, GpuFeed* feed);

  std::unique_ptr<Recording> TakeRecording();
  double FrameSeconds() const;

  const Recognizer& recognizer_;
  FeatureStream features_;
  Worker worker_;
  std::shared_ptr<TaskQueue> tasks_;
  std::unique_ptr<Recording> recording_;  // Null between recordings.
};

}  // namespace ossicle

#pragma once

#include <memory>
#include <span>
#include <string>

#include "device/device.h"
#include "feat/feature-stream.h"
#include "model/scorer.h"
#include "recognizer/transcript.h"
#include "search/search.h"

namespace ossicle {

class Recognizer;

/// Turns one recording after another into words, on one thread at a time. It keeps its working
/// memory between them, so use it again in preference to making another.
///
/// Pauses are cut out, and the rest goes through the network a window at a time. Each window ends
/// between words, where the next begins. Memory does not grow with a recording, but for its words.
class Stream {
 public:
  ~Stream();
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  /// Starts a recording, and forgets any earlier one, finished or not. The rate need not be the
  /// model's. `name` is what the transcript and the log call the recording.
  void Begin(int sample_rate, std::string name = "the recording");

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
  struct Recording;

  explicit Stream(const Recognizer& recognizer);

  std::unique_ptr<Recording> TakeRecording();
  void DecodeWindow(Recording& recording, bool is_last);
  void Normalize(DoubleMatrix& running_stats, Matrix* features) const;

  const Recognizer& recognizer_;
  int window_frames_;
  FeatureStream features_;
  std::unique_ptr<Device> device_;
  Scorer scorer_;
  std::unique_ptr<Search> search_;
  std::unique_ptr<Recording> recording_;  // Null between recordings.
};

}  // namespace ossicle

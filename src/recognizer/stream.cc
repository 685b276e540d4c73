#include "recognizer/stream.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "recognizer/front-end.h"
#include "recognizer/recognizer.h"

namespace ossicle {
namespace {

/// A stream of features has no mean to subtract until it ends, so the decoder does that.
FeatureOptions WithoutMeanSubtraction(FeatureOptions options) {
  options.subtract_mean = false;
  return options;
}

}  // namespace

struct Stream::Recording {
  Recording(std::string name, std::unique_ptr<RecordingDecoder> new_decoder, int sample_rate,
            FeatureStream& features)
      : name(std::move(name)),
        decoder(std::move(new_decoder)),
        front_end(sample_rate, features,
                  [this](const Matrix& frames) { decoder->Accept(frames); }) {}

  std::string name;
  std::unique_ptr<RecordingDecoder> decoder;
  FrontEnd front_end;
};

Stream::Stream(const Recognizer& recognizer, std::shared_ptr<TaskQueue> tasks, GpuFeed* feed)
    : recognizer_(recognizer),
      features_(WithoutMeanSubtraction(recognizer.features_)),
      worker_(recognizer.NewWorker(feed)),
      tasks_(std::move(tasks)) {}

Stream::~Stream() = default;

void Stream::Begin(int sample_rate, std::string name, std::function<void(double)> on_progress) {
  recording_.reset();
  auto report = [this, on_progress = std::move(on_progress)](int64_t frames) {
    if (on_progress) on_progress(static_cast<double>(frames) * FrameSeconds());
  };
  recording_ = std::make_unique<Recording>(
      std::move(name), recognizer_.NewDecoder({*tasks_, worker_, std::move(report)}), sample_rate,
      features_);
}

void Stream::Accept(std::span<const float> samples) {
  const ScopedLogHandler logging(recognizer_.options_.log);
  std::unique_ptr<Recording> recording = TakeRecording();
  recording->front_end.Accept(samples);
  recording_ = std::move(recording);  // One that has thrown lacks words, and must not be finished.
}

Transcript Stream::Finish() {
  const ScopedLogHandler logging(recognizer_.options_.log);
  const std::unique_ptr<Recording> recording = TakeRecording();
  FrontEnd& front_end = recording->front_end;
  front_end.Finish();
  Transcript transcript{recording->name, front_end.Seconds(), {}};
  if (!front_end.is_digital_silence()) transcript.words = recording->decoder->Finish();
  if (front_end.is_digital_silence() || !recording->decoder->found_speech()) {
    const bool is_empty = front_end.num_frames() == 0 || front_end.is_digital_silence();
    Warn("{} is {}, so it has no words.{}", recording->name,
         front_end.num_frames() == 0      ? "shorter than a frame"
         : front_end.is_digital_silence() ? "digital silence"
                                          : "without speech",
         is_empty || !recognizer_.options_.skip_pauses
             ? ""
             : " If it has some, give --skip-pauses=false.");
  }
  for (WordHypothesis& word : transcript.words) {
    word.begin = std::min(word.begin * FrameSeconds(), transcript.seconds);
    word.end = std::min(word.end * FrameSeconds(), transcript.seconds);
  }
  return transcript;
}

std::unique_ptr<Stream::Recording> Stream::TakeRecording() {
  if (!recording_) throw Error("the stream has no recording. Call Begin first.");
  return std::move(recording_);
}

double Stream::FrameSeconds() const {
  const FeatureOptions& features = recognizer_.features_;
  return static_cast<double>(features.FrameShift()) / features.sample_frequency;
}

}  // namespace ossicle

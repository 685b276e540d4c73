#include "server/transcriber.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <future>
#include <optional>
#include <utility>

#include "audio/audio-file.h"
#include "audio/downmix.h"
#include "base/tally.h"
#include "recognizer/stream-pool.h"
#include "server/http.h"
#include "server/socket.h"

namespace ossicle {
namespace {

constexpr int kNicenessOfUploads = 10;
constexpr int kWindowsInBatch = 8;  // At the default --batch-seconds and --window-seconds.

class ScopedCount {
 public:
  explicit ScopedCount(std::atomic<int>& count) : count_(count) { ++count_; }
  ~ScopedCount() { --count_; }
  ScopedCount(const ScopedCount&) = delete;
  ScopedCount& operator=(const ScopedCount&) = delete;

 private:
  std::atomic<int>& count_;
};

/// How long a recording's windows let those of shorter ones go first. It is coarse, because in
/// strict order of length an engine's buffers would have to grow for every request.
Clock::duration Deferral(double recording_seconds) {
  return FromSeconds(recording_seconds <= 10 ? 0 : recording_seconds <= 60 ? 10 : 60);
}

std::vector<Batcher::Engine> NewEngines(const Recognizer& recognizer, int num_threads) {
  if (recognizer.uses_gpu()) {
    const auto batcher = std::make_shared<Batcher>([&recognizer] { return recognizer.NewEngine(); },
                                                   recognizer.batch_frames());
    const Batcher::Engine place_in_batch = [batcher](std::vector<Matrix> pieces) {
      return batcher->Forward(std::move(pieces));
    };
    return std::vector(size_t{Batcher::kMaxRunning * Batcher::kMaxRequests}, place_in_batch);
  }
  std::vector<Batcher::Engine> engines(num_threads);
  for (Batcher::Engine& engine : engines) engine = recognizer.NewEngine();
  return engines;
}

/// Adds the stream's new final words, and returns whether there were any.
bool AppendFinals(Stream& stream, std::vector<WordHypothesis>& words) {
  const std::vector<Utterance> finals = stream.TakeFinals();
  for (const Utterance& utterance : finals) {
    words.insert(words.end(), utterance.words.begin(), utterance.words.end());
  }
  return !finals.empty();
}

}  // namespace

class Transcriber::LiveStream final : public LiveRecognizer {
 public:
  explicit LiveStream(Transcriber& owner) : owner_(owner), count_(owner.num_live_streams_) {}

  void Begin(int sample_rate, std::span<const Phrase> phrases) override {
    if (!stream_ || !std::ranges::equal(phrases, phrases_)) {
      // The old phrases give back their memory first, and the stream's search holds them too.
      stream_.reset();
      compiled_.reset();
      compiled_ = owner_.live_phrases_.Compile(phrases);
      phrases_.assign(phrases.begin(), phrases.end());
      stream_ = owner_.recognizer_.NewStream([this](std::vector<Matrix> pieces) {
        return EnginePool::Turn(owner_.live_engines_, Clock::now()).engine()(std::move(pieces));
      });
    }
    stream_->Begin(
        {.sample_rate = sample_rate, .live = owner_.settings_.live, .phrases = compiled_});
    sample_rate_ = sample_rate;
    partial_.clear();
  }

  TimedWords Accept(std::span<const float> samples) override {
    stream_->Accept(samples);
    owner_.metrics_.CountLiveAudio(static_cast<double>(samples.size()) / sample_rate_);
    return TakeFinals();
  }

  TimedWords EndUtterance() override {
    stream_->EndUtterance();
    partial_.clear();
    return TakeFinals();
  }

  TimedWords Finish() override { return stream_->Finish().words; }

  /// A guess may cost a window's scores. Guesses take at most half of a stream's time, and none
  /// while other streams wait, so that final results keep up.
  TimedWords Partial() override {
    const Clock::time_point start = Clock::now();
    if (start >= next_partial_ && owner_.live_engines_.num_waiting() == 0) {
      partial_ = stream_->Partial().words;
      next_partial_ = start + 2 * (Clock::now() - start);
    }
    return partial_;
  }

 private:
  TimedWords TakeFinals() {
    TimedWords words;
    if (AppendFinals(*stream_, words)) partial_.clear();
    return words;
  }

  Transcriber& owner_;
  const ScopedCount count_;
  std::vector<Phrase> phrases_;
  std::shared_ptr<const PhraseSet> compiled_;
  std::unique_ptr<Stream> stream_;  // Null before Begin, and if that has refused its phrases.
  int sample_rate_ = 0;
  TimedWords partial_;
  Clock::time_point next_partial_;
};

Transcriber::Transcriber(const Recognizer& recognizer, const Settings& settings, Quota& memory,
                         ServerMetrics& metrics)
    : recognizer_(recognizer),
      settings_(settings),
      metrics_(metrics),
      upload_phrases_(recognizer, memory, settings.num_threads),
      live_phrases_(recognizer, memory, settings.num_threads),
      upload_engines_(NewEngines(recognizer, settings.num_threads)),
      live_engines_(NewEngines(recognizer, settings.num_threads)) {}

std::unique_ptr<LiveRecognizer> Transcriber::NewLiveRecognizer() {
  return std::make_unique<LiveStream>(*this);
}

Transcript Transcriber::Transcribe(const TranscriptionRequest& request, const Observer& observer) {
  const ScopedCount count(num_uploads_);
  const Clock::time_point start = Clock::now();
  try {
    // On a thread of its own, since one that has given up its priority cannot take it back.
    Transcript transcript =
        std::async(std::launch::async, [&] { return TranscribeHere(request, observer); }).get();
    metrics_.CountUpload(transcript.seconds,
                         std::chrono::duration<double>(Clock::now() - start).count());
    return transcript;
  } catch (const Skip& skip) {
    const bool is_too_long = std::string_view(skip.reason()) == kTooLong;
    throw Refusal(is_too_long ? Refusal::Cause{413, "audio_too_long", "file"}
                              : Refusal::Cause{400, "invalid_audio", "file"},
                  "the file cannot be transcribed: {}", skip.what());
  }
}

Transcript Transcriber::TranscribeHere(const TranscriptionRequest& request,
                                       const Observer& observer) {
  YieldToLiveStreams();
  const std::shared_ptr<const PhraseSet> phrases =
      upload_phrases_.Compile(request.keywords, request.hints, observer.check);
  const Audio audio = OpenAudioBytes(request.file);
  if (audio.num_samples() == 0) throw Failure("empty", "it has no samples.");

  const Clock::duration deferral = Deferral(audio.Seconds());
  // One window's features and search fit in its turn, where other threads do not evict them from
  // the cache. A stream of events is left out, since its client could hold up the turn.
  std::optional<EnginePool::Turn> only_turn;
  if (audio.Seconds() <= settings_.window_seconds && !request.streams) {
    only_turn.emplace(upload_engines_, Clock::now() + deferral);
    YieldToLiveStreams();
  }
  StreamPool pool(recognizer_, NumThreadsFor(audio.Seconds()), [&](std::vector<Matrix> pieces) {
    if (only_turn) return only_turn->engine()(std::move(pieces));
    const EnginePool::Turn turn(upload_engines_, Clock::now() + deferral);
    observer.check();
    YieldToLiveStreams();
    return turn.engine()(std::move(pieces));
  });
  if (!request.NeedsTimes()) pool.DropWordTimes();

  Transcript transcript;
  pool.For(1, [&](Stream& stream, size_t) {
    std::vector<WordHypothesis> words;
    stream.Begin({.sample_rate = audio.sample_rate(), .phrases = phrases});
    DecodeMono(audio, [&](std::span<const float> samples) {
      observer.check();
      stream.Accept(samples);
      if (AppendFinals(stream, words)) observer.on_words(words);
    });
    transcript = stream.Finish();
    transcript.words.insert(transcript.words.begin(), words.begin(), words.end());
  });
  return transcript;
}

/// A long recording's windows are scored on several threads, unless other uploads keep the engines
/// busy. Each thread holds some windows in memory.
int Transcriber::NumThreadsFor(double seconds) const {
  if (seconds <= settings_.window_seconds) return 1;
  const int most = std::max(settings_.num_threads, recognizer_.uses_gpu() ? kWindowsInBatch : 1);
  const double windows = std::ceil(2 * seconds / settings_.window_seconds);
  const double fair_share = std::ceil(2.0 * most / num_uploads_);
  return static_cast<int>(std::min({windows, fair_share, static_cast<double>(most)}));
}

/// Turns do not cover ffmpeg or a long recording's search, which the system's scheduler shares out.
void Transcriber::YieldToLiveStreams() const {
  if (num_live_streams_ == 0) return;
  setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, getpid()) + kNicenessOfUploads);
}

}  // namespace ossicle

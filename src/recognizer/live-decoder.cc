#include "recognizer/live-decoder.h"

#include <algorithm>
#include <utility>

#include "model/chunker.h"

namespace ossicle {
namespace {

// All are seconds.
constexpr double kShortestSound = 0.05;
constexpr double kShortestPause = 0.25;  // That is left out.
constexpr double kLongestMargin = 1.5;
constexpr double kBackgroundKept = 0.3;  // By a PauseDetector, on each side of speech.

// A PauseDetector takes any new sound for speech until it has proved steady, and music for longer.
constexpr double kUntilSteady = 0.8;
constexpr double kUntilSettled = 2;
constexpr double kBetweenReviews = 0.2;

// A word may have begun too softly to notice, so the next stretch takes the end of a pause again.
// It takes less of one that the network has not found empty, lest it hear a word twice.
constexpr double kOverlap = 0.25;
constexpr double kUncheckedOverlap = 0.1;
// Of what a PauseDetector kept after an utterance, so much may lie beyond the endpoint.
constexpr double kLongestTail = 0.2;

// Soft speech is faint too, so a lull must last longer than a quiet pause.
constexpr double kLullBeyondPause = 0.1;

// From here on, a window for a partial result would still be in progress at the endpoint.
constexpr double kPauseIsLikely = 0.15;

double MarginSeconds(const Model& model, double window_seconds) {
  if (!Chunker::Suits(model)) return 0;
  const double keep = model.pipeline.keep_pauses;
  return std::min({kLongestMargin, keep > 0 ? keep / 2 : kLongestMargin, window_seconds / 8});
}

}  // namespace

LiveDecoder::LiveDecoder(const Context& context, std::unique_ptr<LiveScorer> scorer,
                         const FeatureOptions& features, const Tokenizer& tokenizer,
                         const Settings& settings)
    : RecordingDecoder(context),
      options_(settings.live),
      activity_(features, settings.skip_pauses),
      frames_(features.Dim()),
      scorer_(std::move(scorer)),
      search_(context.worker, tokenizer, context.phrases, options_, context.frame_seconds,
              [this](Utterance utterance) {
                partial_ = {};
                next_partial_ = 0;
                Append(std::move(utterance));
              }),
      margin_(
          activity_.Steps(MarginSeconds(context.worker.scorer.model(), settings.window_seconds))),
      bridge_(std::max({2 * margin_, activity_.Steps(kShortestPause),
                        activity_.Steps(options_.endpoint_seconds - kBackgroundKept)})) {}

void LiveDecoder::Accept(const Matrix& frames) {
  frames_.Append(frames);
  activity_.Accept(frames);
  while (activity_.CanAdvance()) Step();
}

void LiveDecoder::Flush() {
  activity_.Finish();
  while (activity_.CanAdvance()) activity_.Advance();
  Review(Cause::kEnd);
}

void LiveDecoder::Step() {
  using enum VoiceActivity::Loudness;
  const VoiceActivity::Loudness loudness = activity_.Advance();
  loud_steps_ += loudness == kQuiet ? 0 : 1;
  quiet_steps_ = loudness == kQuiet ? quiet_steps_ + 1 : 0;
  faint_steps_ = loudness == kLoud ? 0 : faint_steps_ + 1;
  const bool may_be_pause = quiet_steps_ > 0 && HeardSound();
  if (quiet_steps_ >= activity_.Steps(options_.endpoint_seconds)) {
    if (may_be_pause) return Review(Cause::kQuiet);
    loud_steps_ = faint_steps_ = 0;
  } else if (may_be_pause) {
    return;  // Work now would delay the endpoint, and some networks must not hear the pause.
  }
  if (IsLull()) {
    Review(Cause::kLull);
  } else if (IsReviewDue()) {
    Review(Cause::kTime);
  } else if (is_open_ && IsIncremental()) {
    search_.Add(scorer_->Advance(frames_, Frames(activity_.now())));
  }
}

/// Whether the speaker may have paused, in noise that does not fall quiet. A network that takes
/// frames as they come needs no such hint, since the search sees its blanks.
bool LiveDecoder::IsLull() const {
  return !IsIncremental() && HeardSound() &&
         faint_steps_ >= activity_.Steps(options_.endpoint_seconds + kLullBeyondPause);
}

bool LiveDecoder::IsReviewDue() const {
  const int64_t now = activity_.now();
  if (now - reviewed_at_ < activity_.Steps(kBetweenReviews)) return false;
  if (IsIncremental()) {
    return (!is_open_ && HeardSound()) || now - reviewed_at_ >= activity_.Steps(kUntilSettled);
  }
  const int64_t first_frame =
      is_open_ ? scorer_->position() : std::max(resume_frame_, Frames(judged_ - margin_));
  return Frames(now) - first_frame >= scorer_->frames_wanted();
}

void LiveDecoder::Review(Cause cause) {
  const int64_t now = activity_.now();
  int64_t settled = now - activity_.Steps(kUntilSettled);
  for (const Run speech : FindSpeech()) {
    if (!is_open_) {
      if (speech.end <= judged_) continue;
      if (cause == Cause::kTime && IsTooNew(speech)) {
        settled = std::min(settled, speech.begin);
        break;
      }
      BeginScoring(speech);
      if (!Continues(speech)) unbroken_frame_ = scorer_->position();
      is_open_ = true;
      judged_ = std::max(judged_, speech.begin);
    }
    const int64_t end = EndFrame(speech);
    if (IsOver(speech) || cause == Cause::kEnd || (cause != Cause::kTime && end < Frames(now))) {
      Close(end);
    } else if (cause != Cause::kTime && NetworkHearsPause(cause, end)) {
      Close(end);
      resume_frame_ = std::max(end - Frames(activity_.Steps(OverlapSeconds())), unbroken_frame_);
    } else {
      search_.Add(scorer_->Advance(frames_, end));
      settled = std::min(settled, speech.end);
    }
  }
  reviewed_at_ = now;
  judged_ = std::max(judged_, settled);
  if (cause != Cause::kTime) quiet_steps_ = faint_steps_ = 0;
  if (cause != Cause::kTime && !is_open_) loud_steps_ = 0;
  if (!is_open_) partial_ = {};

  activity_.ForgetBefore(judged_);
  const int64_t next_frame = Frames(judged_ - margin_ - activity_.Steps(kShortestPause));
  frames_.ForgetBefore(is_open_ ? std::min(scorer_->position(), next_frame) : next_frame);
}

/// The speech that is not settled. If a stretch is open, the first run is its own, and may be
/// empty.
std::vector<LiveDecoder::Run> LiveDecoder::FindSpeech() const {
  std::vector<Run> runs = activity_.FindSpeech(judged_, bridge_);
  if (is_open_) {
    if (runs.empty() || runs[0].begin - judged_ > bridge_) {
      runs.insert(runs.begin(), {judged_, judged_});
    }
  } else if (!runs.empty() && runs[0].begin == judged_ && judged_ > 0 &&
             runs[0].end < std::min(activity_.now(), judged_ + activity_.Steps(kLongestTail))) {
    runs.erase(runs.begin());
  }
  return runs;
}

bool LiveDecoder::NetworkHearsPause(Cause cause, int64_t end_frame) {
  const double seconds = options_.endpoint_seconds * (cause == Cause::kQuiet ? 0.5 : 1);
  return search_.EndsInGap(scorer_->Peek(frames_, end_frame), seconds);
}

bool LiveDecoder::IsTooNew(Run speech) const {
  return activity_.now() - speech.begin < activity_.Steps(kUntilSteady);
}

/// Whether it is so near the last stretch that nothing between them is left out.
bool LiveDecoder::Continues(Run speech) const {
  return Frames(speech.begin - margin_ - activity_.Steps(kShortestPause)) <= resume_frame_;
}

void LiveDecoder::BeginScoring(Run speech) {
  const int64_t frame =
      std::min(Continues(speech) ? resume_frame_ : Frames(speech.begin - margin_), frames_.end());
  scorer_->Begin(frame);
  search_.Seek(frame);
}

int64_t LiveDecoder::EndFrame(Run speech) const {
  const int64_t wanted = Frames(std::min(speech.end + margin_, activity_.now()));
  return std::clamp(wanted, scorer_->position(), frames_.end());
}

void LiveDecoder::Close(int64_t end_frame) {
  search_.Add(scorer_->Finish(frames_, end_frame));
  search_.End();
  is_open_ = false;
  resume_frame_ = end_frame;
  judged_ = std::max(judged_, end_frame / activity_.frames_per_step());
}

double LiveDecoder::OverlapSeconds() const {
  return IsIncremental() ? std::min(kUncheckedOverlap, options_.endpoint_seconds / 5)
                         : std::min(kOverlap, options_.endpoint_seconds / 2);
}

bool LiveDecoder::HeardSound() const {
  return loud_steps_ >= std::max<int64_t>(1, activity_.Steps(kShortestSound));
}

Utterance LiveDecoder::Partial() {
  if (options_.partial_seconds == 0 || !(is_open_ || HeardSound())) return {};
  if (IsIncremental()) return search_.Partial({});
  const int64_t now = activity_.now();
  if (HeardSound() && quiet_steps_ >= activity_.Steps(kPauseIsLikely)) return partial_;
  if (now < next_partial_) return partial_;
  next_partial_ = now + activity_.Steps(kBetweenReviews / 2);
  const std::vector<Run> speech = FindSpeech();
  if (!is_open_) {
    if (speech.empty() || IsTooNew(speech[0])) return partial_ = {};
    BeginScoring(speech[0]);  // A review will begin it again.
  }
  next_partial_ = now + activity_.Steps(options_.partial_seconds);
  return partial_ = search_.Partial(scorer_->Peek(frames_, EndFrame(speech[0])));
}

}  // namespace ossicle

#include "recognizer/transcript.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/unicode.h"

namespace ossicle {
namespace {

// A subtitle is one line, by the usual rules of broadcasters.
constexpr int kCueColumns = 42;
constexpr int64_t kLongestCue = 6;
constexpr double kLongestPauseInCue = 0.7;
constexpr double kCueLinger = 0.5;

double Hundredths(double value) { return std::round(value * 100) / 100; }

std::string AsText(const Transcript& transcript) {
  std::string line = transcript.audio;
  if (transcript.channel >= 0) line += fmt::format("\t{}", transcript.channel);
  if (!transcript.words.empty()) line += '\t' + JoinText(transcript.words);
  return line + '\n';
}

std::string AsCtm(const Transcript& transcript, std::string recording) {
  std::ranges::replace_if(recording, IsSpace, '_');
  std::string lines;
  for (const WordHypothesis& word : transcript.words) {
    // Both ends are rounded, so that words which touch do not come to overlap.
    lines += fmt::format("{} {} {:.2f} {:.2f} {} {:.2f}\n", recording,
                         std::max(transcript.channel, 0) + 1, Hundredths(word.begin),
                         Hundredths(word.end) - Hundredths(word.begin), word.text, word.confidence);
  }
  return lines;
}

struct Cue {
  int64_t end_ms;
  std::string text;
};
using Cues = std::multimap<int64_t, Cue>;  // By the milliseconds at which they begin.

void AppendCues(const Transcript& transcript, Cues& cues) {
  const std::span<const WordHypothesis> words = transcript.words;
  const std::string label = transcript.channel < 0 ? "" : fmt::format("[{}] ", transcript.channel);
  for (size_t first = 0, next = 0; first < words.size(); first = next) {
    const auto text_to = [&](size_t end) {
      return label + JoinText(words.subspan(first, end - first));
    };
    for (next = first + 1; next < words.size(); ++next) {
      if (DisplayWidth(text_to(next + 1)) > kCueColumns ||
          words[next].end - words[first].begin > kLongestCue ||
          words[next].begin - words[next - 1].end > kLongestPauseInCue) {
        break;
      }
    }
    const double limit = next < words.size() ? words[next].begin : transcript.seconds;
    const int64_t begin_ms = std::llround(1000 * words[first].begin);
    const int64_t end_ms = std::llround(1000 * std::min(words[next - 1].end + kCueLinger, limit));
    cues.emplace(begin_ms, Cue{std::min(end_ms, begin_ms + 1000 * kLongestCue), text_to(next)});
  }
}

Cues MakeCues(std::span<const Transcript> transcripts) {
  Cues cues;
  for (const Transcript& transcript : transcripts) AppendCues(transcript, cues);
  return cues;
}

std::string CueTimes(int64_t begin_ms, int64_t end_ms, char decimal_mark) {
  const auto time = [&](int64_t ms) {
    return fmt::format("{:02}:{:02}:{:02}{}{:03}", ms / 3'600'000, ms / 60'000 % 60, ms / 1000 % 60,
                       decimal_mark, ms % 1000);
  };
  return time(begin_ms) + " --> " + time(end_ms);
}

std::string AsSrt(const Cues& cues) {
  std::string subtitles;
  for (int number = 0; const auto& [begin_ms, cue] : cues) {
    subtitles +=
        fmt::format("{}\n{}\n{}\n\n", ++number, CueTimes(begin_ms, cue.end_ms, ','), cue.text);
  }
  return subtitles;
}

/// A player would take a word such as <unk> for a tag, and one with --> for the times of a cue.
std::string EscapeVtt(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    switch (c) {
      case '&':
        escaped += "&amp;";
        break;
      case '<':
        escaped += "&lt;";
        break;
      case '>':
        escaped += "&gt;";
        break;
      default:
        escaped += IsSpace(c) ? ' ' : c;
    }
  }
  return escaped;
}

std::string AsVtt(const Cues& cues) {
  std::string subtitles = "WEBVTT\n\n";
  for (const auto& [begin_ms, cue] : cues) {
    // The format wants a cue to end after it begins.
    subtitles +=
        fmt::format("{}\n{}\n\n", CueTimes(begin_ms, std::max(cue.end_ms, begin_ms + 1), '.'),
                    EscapeVtt(cue.text));
  }
  return subtitles;
}

std::string AsJson(const Transcript& transcript) {
  using Json = nlohmann::ordered_json;
  Json words = Json::array();
  for (const WordHypothesis& word : transcript.words) {
    words.push_back({{"word", word.text},
                     {"start", Hundredths(word.begin)},
                     {"end", Hundredths(word.end)},
                     {"confidence", Hundredths(word.confidence)}});
  }
  Json record = {{"audio", transcript.audio},
                 {"duration", Hundredths(transcript.seconds)},
                 {"text", JoinText(transcript.words)},
                 {"words", words}};
  if (transcript.channel >= 0) record["channel"] = transcript.channel;
  // A file's name need not be UTF-8.
  return record.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace

std::string Format(std::span<const Transcript> transcripts, const std::string& id,
                   TranscriptFormat format) {
  if (format == TranscriptFormat::kSrt) return AsSrt(MakeCues(transcripts));
  if (format == TranscriptFormat::kVtt) return AsVtt(MakeCues(transcripts));
  std::string lines;
  for (const Transcript& transcript : transcripts) {
    if (format == TranscriptFormat::kText) lines += AsText(transcript);
    if (format == TranscriptFormat::kCtm) lines += AsCtm(transcript, id);
    if (format == TranscriptFormat::kJson) lines += AsJson(transcript);
  }
  return lines;
}

}  // namespace ossicle

#include "server/vosk-session.h"

#include <string>
#include <utility>

#include "audio/confinement.h"
#include "audio/pcm-parser.h"
#include "base/text.h"
#include "server/json.h"

namespace ossicle {
namespace {

using TimedWords = LiveRecognizer::TimedWords;

constexpr Refusal::Cause kInvalid{400, "invalid_message"};

/// Clients send numbers as numbers, as booleans and as strings.
double Number(const Json& value, std::string_view name) {
  if (value.is_number()) return value.get<double>();
  if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
  if (!value.is_string()) throw Refusal(kInvalid, "{} must be a number.", name);
  const std::optional<double> number = TryParse<double>(value.get_ref<const std::string&>());
  if (!number) throw Refusal(kInvalid, "{} must be a number.", name);
  return *number;
}

int SampleRate(double rate) {
  if (rate >= 1000 && rate <= Confinement::kMaxSampleRate)
    return static_cast<int>(std::lround(rate));
  throw Refusal(kInvalid, "the sample rate must be from 1000 to {}, not {}.",
                Confinement::kMaxSampleRate, rate);
}

std::vector<Phrase> PhraseList(const Json& list) {
  if (!list.is_array() || list.size() > kMaxRequestPhrases) {
    throw Refusal(kInvalid, "phrase_list must be a list of at most {} strings.",
                  kMaxRequestPhrases);
  }
  std::vector<Phrase> phrases;
  for (size_t i = 0; i < list.size(); ++i) {
    const std::string place = fmt::format("phrase_list[{}]", i);
    if (!list[i].is_string()) throw Refusal(kInvalid, "{} must be a string.", place);
    const std::string_view line = Trim(list[i].get_ref<const std::string&>());
    // With this, Vosk lets words outside the list through. We always do.
    if (line.empty() || line == "[unk]") continue;
    try {
      phrases.push_back(ParsePhrase(line, place));
    } catch (const Error& error) {
      throw Refusal(kInvalid, "{}", error.what());
    }
  }
  return phrases;
}

/// Spaced as Vosk does it, since some clients look for `"text" : "` in place of parsing.
std::string Object(const Json& members) {
  std::string text;
  for (const auto& member : members.items()) {
    text += fmt::format("{}\n  \"{}\" : {}", text.empty() ? '{' : ',', member.key(),
                        Dump(member.value()));
  }
  return text + "\n}";
}

/// The protocol's state. Every message but a config gets one reply.
class VoskSession {
 public:
  VoskSession(LiveRecognizer& recognizer, const ServerOptions& options)
      : recognizer_(recognizer), options_(options) {}

  std::optional<std::string> Reply(const WebSocket::Message& message) {
    if (!message.is_text) return AcceptAudio(message.bytes);
    const Json command = Json::parse(message.bytes, nullptr, false);
    if (command.contains("config")) {
      Configure(command["config"]);
      return std::nullopt;
    }
    if (command.contains("eof")) {
      has_ended_ = true;
      return LastResult();
    }
    if (command.contains("reset")) {
      if (is_recording_) Keep(recognizer_.EndUtterance());
      return Result();
    }
    throw Refusal(kInvalid,
                  "a text message must be JSON with config, reset or eof. Send audio as binary.");
  }

  std::string LastResult() {
    EndRecording();
    return Result();
  }

  bool has_audio() const { return has_audio_; }
  bool has_ended() const { return has_ended_; }

 private:
  /// Other members are ignored. That includes "model", which to Vosk is a path.
  void Configure(const Json& config) {
    if (!config.is_object()) throw Refusal(kInvalid, "config must be an object.");
    const auto has = [&](const char* name) {
      return config.contains(name) && !config[name].is_null();
    };
    const auto number = [&](const char* name) { return Number(config[name], name); };
    if (has("words")) lists_words_ = number("words") != 0;
    if (has("max_alternatives")) lists_alternatives_ = number("max_alternatives") > 0;
    const std::optional<int> rate = has("sample_rate") ? SampleRate(number("sample_rate")) : rate_;
    std::vector<Phrase> phrases = has("phrase_list") ? PhraseList(config["phrase_list"]) : phrases_;
    if (rate == rate_ && phrases == phrases_) return;
    EndRecording();
    rate_ = rate;
    phrases_ = std::move(phrases);
    BeginRecording();  // Now, so that a bad phrase is refused before any audio.
  }

  std::string AcceptAudio(std::string_view bytes) {
    std::vector<float> samples;
    try {
      pcm_.Accept(bytes, &samples);
    } catch (const Error& error) {
      throw Refusal({400, "invalid_audio"}, "{}", error.what());
    }
    // Many clients send a WAV file as it is, header and all.
    if (pcm_.sample_rate() && pcm_.sample_rate() != rate_) {
      EndRecording();
      rate_ = SampleRate(*pcm_.sample_rate());
    }
    if (!is_recording_) BeginRecording();
    has_audio_ = true;
    seconds_ += static_cast<double>(samples.size()) / rate();
    if (seconds_ > options_.max_stream_seconds) {
      throw Refusal({413, "audio_too_long"}, "a live stream may have at most {} seconds of audio.",
                    options_.max_stream_seconds);
    }
    Keep(recognizer_.Accept(samples));
    return finals_.empty() ? Object({{"partial", JoinText(recognizer_.Partial())}}) : Result();
  }

  void BeginRecording() {
    recognizer_.Begin(rate(), phrases_);
    is_recording_ = true;
    recording_start_ = seconds_;
  }

  void EndRecording() {
    if (std::exchange(is_recording_, false)) Keep(recognizer_.Finish());
  }

  void Keep(TimedWords words) {
    for (WordHypothesis& word : words) {
      word.begin += recording_start_;
      word.end += recording_start_;
      finals_.push_back(std::move(word));
    }
  }

  std::string Result() {
    const TimedWords words = std::exchange(finals_, {});
    Json result = Json::object();
    double confidence = 1;
    for (const WordHypothesis& word : words) {
      confidence *= word.confidence;
      if (!lists_words_) continue;
      result["result"].push_back({{"conf", Hundredths(word.confidence)},
                                  {"end", Hundredths(word.end)},
                                  {"start", Hundredths(word.begin)},
                                  {"word", word.text}});
    }
    result["text"] = JoinText(words);
    if (!lists_alternatives_) return Object(result);
    result["confidence"] = confidence;
    return Object({{"alternatives", Json::array({result})}});
  }

  int rate() const { return rate_.value_or(options_.sample_rate); }

  LiveRecognizer& recognizer_;
  const ServerOptions& options_;

  std::optional<int> rate_;
  std::vector<Phrase> phrases_;
  bool lists_words_ = true;
  bool lists_alternatives_ = false;

  PcmParser pcm_;
  bool has_audio_ = false;
  bool has_ended_ = false;
  bool is_recording_ = false;
  double seconds_ = 0;
  double recording_start_ = 0;  // A config starts a new recording, and the client's times run on.
  TimedWords finals_;           // Those not yet sent.
};

WebSocket::CloseCode CloseCodeOf(const Refusal& refusal) {
  using enum WebSocket::CloseCode;
  if (std::string_view(refusal.cause().code) == "message_too_large") return kTooBig;
  return refusal.cause().status == 503 ? kGoingAway : kPolicy;
}

}  // namespace

std::optional<Refusal> RunVoskSession(WebSocket& socket, LiveRecognizer& recognizer,
                                      const ServerOptions& options,
                                      const std::function<void()>& on_end) {
  VoskSession session(recognizer, options);
  try {
    while (!session.has_ended()) {
      const std::optional<std::string> reply = session.Reply(socket.Read());
      if (session.has_ended()) on_end();
      if (reply) socket.SendText(*reply);
    }
  } catch (const Refusal& refusal) {
    const std::string last_result = session.has_audio() ? session.LastResult() : "";
    on_end();
    if (!last_result.empty()) socket.SendText(last_result);
    socket.SendText(Object({{"error", refusal.what()}}));
    socket.Close(CloseCodeOf(refusal), refusal.cause().code);
    return refusal;
  }
  socket.Close(WebSocket::CloseCode::kNormal, "");
  return std::nullopt;
}

}  // namespace ossicle

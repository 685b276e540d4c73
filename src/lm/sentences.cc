#include "lm/sentences.h"

#include <algorithm>
#include <unordered_set>
#include <vector>

#include "base/log.h"
#include "base/unicode.h"
#include "io/input.h"
#include "lm/ngram-model.h"

namespace ossicle {
namespace {

constexpr size_t kSampleSize = 1000;

struct Line {
  std::string text;
  std::string place;
};

/// Ids never repeat, as the first words of sentences soon do. Among few lines, they must also look
/// like ids.
bool BeginWithIds(const std::vector<Line>& sample) {
  constexpr size_t kMinToTell = 10;
  constexpr size_t kMinOfAnyLook = 200;
  std::unordered_set<std::string_view> ids;
  size_t num_marked = 0;
  size_t num_followed = 0;
  for (const Line& line : sample) {
    const auto [id, rest] = SplitFirstField(line.text);
    if (!ids.insert(id).second) return false;
    num_marked += id.find_first_of("0123456789_-") != std::string_view::npos ? 1 : 0;
    num_followed += rest.empty() ? 0 : 1;
  }
  // A plain list of words has nothing after them.
  if (sample.size() < kMinToTell || 2 * num_followed <= sample.size()) return false;
  if (2 * num_marked > sample.size()) return true;
  const auto has_id_inside = [&](const Line& line) {
    return std::ranges::any_of(SplitFields(SplitFirstField(line.text).second),
                               [&](std::string_view word) { return ids.contains(word); });
  };
  return sample.size() >= kMinOfAnyLook && std::ranges::none_of(sample, has_id_inside);
}

}  // namespace

void SentenceOptions::Register(Options& options) {
  options.AddChoice("keyed", &keyed,
                    {{"auto", Keyed::kAuto}, {"true", Keyed::kYes}, {"false", Keyed::kNo}},
                    "Whether each line begins with an utterance id, which is left out.");
}

void ForEachSentence(const std::string& name, const SentenceOptions& options,
                     const std::function<void(std::string_view)>& action) {
  Input input(name);
  LineReader lines(input.stream(), input.name());
  std::vector<Line> sample;
  bool keyed = options.keyed == SentenceOptions::Keyed::kYes;
  if (options.keyed == SentenceOptions::Keyed::kAuto) {
    while (sample.size() < kSampleSize && lines.Next())
      sample.push_back({std::string(lines.line()), lines.Place()});
    keyed = BeginWithIds(sample);
    if (keyed) {
      Log("the lines of {} begin with utterance ids, such as {}, which are left out.", input.name(),
          SplitFirstField(sample[0].text).first);
    }
  }
  const auto give = [&](std::string_view line) {
    action(keyed ? SplitFirstField(line).second : line);
  };
  for (const Line& line : sample) At(line.place, [&] { give(line.text); });
  lines.ForEach(give);
}

std::optional<Sentence> ParseSentence(std::string_view line) {
  Sentence words = SplitWords(line);
  if (words.empty()) return std::nullopt;
  if (words.back() == kSentenceEnd) words.pop_back();
  if (!words.empty() && words.front() == kSentenceStart) words.erase(words.begin());
  for (const std::string& word : words) {
    if (word != kSentenceStart && word != kSentenceEnd) continue;
    throw Error("{} stands inside this line. Give one sentence a line, and nothing after it.",
                word);
  }
  return words;
}

std::vector<Sentence> ReadSentences(const std::string& name, const SentenceOptions& options) {
  std::vector<Sentence> sentences;
  ForEachSentence(name, options, [&](std::string_view line) {
    if (std::optional<Sentence> words = ParseSentence(line)) sentences.push_back(std::move(*words));
  });
  if (sentences.empty()) throw Error("{} has no text. Give one sentence a line.", name);
  return sentences;
}

}  // namespace ossicle

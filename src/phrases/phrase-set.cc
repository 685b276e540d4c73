#include "phrases/phrase-set.h"

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "base/normalizer.h"
#include "base/text.h"
#include "base/unicode.h"
#include "lang/segmenter.h"

namespace ossicle {
namespace {

bool IsAscii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
}

std::string_view LeadingMarks(std::string_view word) {
  return word.substr(0, word.find_first_not_of(PhraseSet::kSentenceMarks));
}

std::string_view TrailingMarks(std::string_view word) {
  return word.substr(word.find_last_not_of(PhraseSet::kSentenceMarks) + 1);
}

std::vector<WordHypothesis> Rewrite(std::span<const WordHypothesis> spoken,
                                    std::vector<std::string> written) {
  std::vector<WordHypothesis> words(spoken.begin(), spoken.end());
  if (written.size() != spoken.size()) {
    const double begin = spoken.front().begin;
    const double share = (spoken.back().end - begin) / static_cast<double>(written.size());
    const double confidence = std::ranges::min(spoken, {}, &WordHypothesis::confidence).confidence;
    words.clear();
    for (int i = 0; i < std::ssize(written); ++i) {
      words.push_back({"", begin + i * share, begin + (i + 1) * share, confidence});
    }
  }
  for (size_t i = 0; i < words.size(); ++i) words[i].text = std::move(written[i]);
  return words;
}

}  // namespace

Hypothesis PhraseSet::Respell(Hypothesis hypothesis) const {
  std::vector<WordHypothesis> words;
  for (std::span<WordHypothesis> rest = hypothesis.words; !rest.empty();) {
    const auto [spelling, length] = LongestMatch(rest);
    if (!spelling.empty()) {
      std::vector<std::string> written = SplitWords(spelling);
      if (output_.is_prose && LeadingMarks(written.front()).empty()) {
        written.front().insert(0, LeadingMarks(rest.front().text));
      }
      if (output_.is_prose && TrailingMarks(written.back()).empty()) {
        written.back() += TrailingMarks(rest[length - 1].text);
      }
      std::ranges::move(Rewrite(rest.first(length), std::move(written)), std::back_inserter(words));
    } else {
      words.push_back(std::move(rest.front()));
      if (output_.is_unsegmented) words.back().text = RespellWithin(words.back().text);
    }
    rest = rest.subspan(length);
  }
  hypothesis.words = std::move(words);
  return hypothesis;
}

size_t PhraseSet::MemoryBytes() const {
  size_t bytes = 0;
  for (const auto& entry : spellings_) {
    bytes += kNodeBytes + sizeof(entry) + entry.first.size() + entry.second.size();
  }
  return bytes;
}

void PhraseSet::AddSpelling(std::span<const std::string> spoken, const std::string& written) {
  // Chinese reads the same however it is divided, so it keeps the divisions of the text around it.
  if (BeginsUnspaced(written) && Join(spoken, "") == written) return;
  Insert(spoken, written);
  if (!output_.is_unsegmented || std::ranges::all_of(spoken, IsAscii)) return;
  std::vector<std::string> parts;
  for (const std::string& word : spoken) {
    std::ranges::move(SplitAtPossibleBoundaries(word), std::back_inserter(parts));
  }
  if (parts.size() > spoken.size()) Insert(parts, written);
}

void PhraseSet::Insert(std::span<const std::string> spoken, const std::string& written) {
  std::string key;
  std::string* spelling = nullptr;
  for (const std::string& word : spoken) {
    AppendToKey(word, key);
    spelling = &spellings_[key];
  }
  if (spelling && spelling->empty()) *spelling = written;
}

std::string PhraseSet::RespellWithin(const std::string& word) const {
  if (IsAscii(word) || spellings_.empty()) return word;
  std::vector<std::string> parts = SplitAtPossibleBoundaries(word);
  if (parts.size() < 2) return word;
  std::string text;
  bool after_spaced = false;
  for (const WordHypothesis& part : Respell(Hypothesis::FromTexts(std::move(parts))).words) {
    const bool is_spaced = !BeginsUnspaced(part.text);
    if (std::exchange(after_spaced, is_spaced) && is_spaced) text += ' ';
    text += part.text;
  }
  return text;
}

PhraseSet::Match PhraseSet::LongestMatch(std::span<const WordHypothesis> words) const {
  Match match;
  std::string key;
  for (size_t length = 1; length <= words.size(); ++length) {
    AppendToKey(words[length - 1].text, key);
    if (key.ends_with("'s\n") || key.ends_with("'S\n")) {
      const auto owner = spellings_.find(key.substr(0, key.size() - 3) + '\n');
      if (owner != spellings_.end() && !owner->second.empty())
        match = {owner->second + "'s", length};
    }
    const auto entry = spellings_.find(key);
    if (entry == spellings_.end()) break;
    if (!entry->second.empty()) match = {entry->second, length};
  }
  return match;
}

void PhraseSet::AppendToKey(std::string_view word, std::string& key) const {
  if (output_.is_prose) {
    word.remove_prefix(LeadingMarks(word).size());
    word.remove_suffix(TrailingMarks(word).size());
    key += LowerCase(word);
  } else {
    key += word;
  }
  key += '\n';
}

std::string LowerCase(std::string_view text, const std::string& language) {
  if (!IsAscii(text) || language == "tr") {
    const Normalizer lower({.fold_case = NormalizerOptions::Case::kLower, .language = language});
    return Join(lower.Words(text), " ");
  }
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

}  // namespace ossicle

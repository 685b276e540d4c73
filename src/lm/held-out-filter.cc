#include "lm/held-out-filter.h"

#include <algorithm>

#include "base/text.h"

namespace ossicle {
namespace {

constexpr size_t kLinesOfACommonPhrase = 5;

}  // namespace

HeldOutFilter::HeldOutFilter(bool tokens_are_characters)
    : shortest_(tokens_are_characters ? 5 : 3), long_run_(tokens_are_characters ? 16 : 8) {}

void HeldOutFilter::AddHeldOut(Sentence sentence) {
  if (sentence.size() < shortest_) return;
  const size_t length = std::min(sentence.size(), long_run_);
  for (size_t first = 0; first + length <= sentence.size(); ++first) {
    const auto [entry, is_new] = numbers_.try_emplace(Join(sentence.subspan(first, length), " "),
                                                      static_cast<int>(passages_.size()));
    if (is_new) passages_.emplace_back().is_long = length == long_run_;
    passages_[entry->second].sentences.push_back(num_sentences_);
    openings_.insert(Join(sentence.subspan(first, shortest_), " "));
  }
  ++num_sentences_;
}

void HeldOutFilter::AddTraining(Sentence sentence) {
  for (const int number : Find(sentence)) passages_[number].in_training = true;
}

std::vector<int> HeldOutFilter::FindInLine(Sentence line) {
  std::vector<int> found = Find(line);
  CountLine(line, found);
  return found;
}

std::vector<int> HeldOutFilter::FindAcrossLineBreak(Sentence line) {
  const size_t edge = recent_.size();
  recent_.insert(recent_.end(), line.begin(), line.end());
  std::vector<int> found = Find(recent_, edge);
  CountLine(recent_, found);
  if (recent_.size() > long_run_) {
    recent_.erase(recent_.begin(), recent_.end() - static_cast<ptrdiff_t>(long_run_));
  }
  return found;
}

void HeldOutFilter::CountLine(Sentence line, std::span<const int> passages) {
  if (passages.empty()) return;
  const size_t hash = std::hash<std::string>()(Join(line, " "));
  for (const int number : passages) {
    std::set<size_t>& lines = passages_[number].lines;
    if (lines.size() < kLinesOfACommonPhrase) lines.insert(hash);
  }
}

bool HeldOutFilter::Leaks(std::span<const int> passages) const {
  return std::ranges::any_of(passages, [&](int number) { return !IsCommon(passages_[number]); });
}

int64_t HeldOutFilter::NumLeaked() const {
  std::set<int> sentences;
  for (const Passage& passage : passages_) {
    if (passage.lines.empty() || IsCommon(passage)) continue;
    sentences.insert(passage.sentences.begin(), passage.sentences.end());
  }
  return std::ssize(sentences);
}

std::vector<int> HeldOutFilter::Find(Sentence line, std::optional<size_t> edge) const {
  std::vector<int> found;
  for (size_t first = 0; first + shortest_ <= line.size() && first != edge; ++first) {
    const Sentence rest = line.subspan(first);
    if (!openings_.contains(Join(rest.first(shortest_), " "))) continue;
    // The ends of two sentences make the shortest passages by chance.
    const size_t least = edge ? std::max(shortest_ + 2, *edge - first + 1) : shortest_;
    for (size_t length = least; length <= std::min(rest.size(), long_run_); ++length) {
      const auto entry = numbers_.find(Join(rest.first(length), " "));
      if (entry != numbers_.end()) found.push_back(entry->second);
    }
  }
  return found;
}

bool HeldOutFilter::IsCommon(const Passage& passage) {
  return passage.in_training || (!passage.is_long && passage.lines.size() == kLinesOfACommonPhrase);
}

}  // namespace ossicle

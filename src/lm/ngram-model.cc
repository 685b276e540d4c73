#include "lm/ngram-model.h"

#include <limits>
#include <utility>

#include "base/error.h"

namespace ossicle {

NgramModel::NgramModel(int order, std::string_view start, std::string_view end)
    : order_(order), lengths_(1), weights_(1) {
  if (order < 1 || order > kMaxOrder) {
    throw Error("a language model's order must be from 1 to {}, not {}.", kMaxOrder, order);
  }
  if (start == end) throw Error("\"{}\" cannot both begin and end sentences.", start);
  FindOrAddWord(std::string(start));
  FindOrAddWord(std::string(end));
  index_.FindOrAdd({kAbsent, kAbsent});
}

int NgramModel::FindWord(const std::string& spelling) const {
  const auto entry = word_numbers_.find(spelling);
  return entry == word_numbers_.end() ? kAbsent : entry->second;
}

int NgramModel::FindOrAddWord(const std::string& spelling) {
  const auto [entry, is_new] = word_numbers_.try_emplace(spelling, num_words());
  if (is_new) spellings_.push_back(spelling);
  return entry->second;
}

void NgramModel::Rename(int word, const std::string& spelling) {
  if (const int other = FindWord(spelling); other == kAbsent) {
    word_numbers_.erase(spellings_[word]);
    spellings_[word] = spelling;
  } else {
    std::swap(spellings_[word], spellings_[other]);
    word_numbers_[spellings_[other]] = other;
  }
  word_numbers_[spellings_[word]] = word;
}

int NgramModel::Find(std::span<const int> words) const {
  int ngram = kEmpty;
  for (const int word : words) {
    ngram = Find(ngram, word);
    if (ngram == kAbsent) break;
  }
  return ngram;
}

int NgramModel::FindOrAdd(int context, int word) {
  const int ngram = index_.FindOrAdd({context, word});
  if (ngram == std::ssize(weights_)) {
    weights_.emplace_back();
    lengths_.push_back(lengths_[context] + 1);
  }
  return ngram;
}

std::vector<int> NgramModel::Words(int ngram) const {
  std::vector<int> words(Length(ngram));
  for (; ngram != kEmpty; ngram = Context(ngram)) words[Length(ngram) - 1] = LastWord(ngram);
  return words;
}

int NgramModel::Shorter(int ngram) const {
  const std::vector<int> words = Words(ngram);
  for (size_t dropped = 1;; ++dropped) {
    if (const int rest = Find(std::span(words).subspan(dropped)); rest != kAbsent) return rest;
  }
}

double NgramModel::LogProb(std::span<const int> history, int word) const {
  double log_backoff = 0;
  for (int length = std::min<int>(order_ - 1, history.size()); length >= 0; --length) {
    const int context = Find(history.last(length));
    if (context == kAbsent) continue;
    if (const int ngram = Find(context, word); ngram != kAbsent) {
      return log_backoff + weights_[ngram].log_prob;
    }
    log_backoff += weights_[context].log_backoff;
  }
  return -std::numeric_limits<double>::infinity();
}

}  // namespace ossicle

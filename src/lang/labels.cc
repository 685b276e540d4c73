#include "lang/labels.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"

namespace ossicle {
namespace {

// Far beyond any alphabet. It keeps a damaged label from claiming gigabytes.
constexpr int kMostLabels = 1 << 24;

}  // namespace

Labeller::Labeller(const Lang& lang, const std::string& oov) : lang_(lang) {
  const std::string wanted = Compose(oov);
  for (const Pronunciation& entry : lang.lexicon().pronunciations) {
    if (oov.empty() ? IsUnknownWord(entry.word) : entry.word == wanted) {
      oov_ = &entry;
      return;
    }
  }
  if (!oov.empty()) {
    throw Error("--oov names \"{}\", which is not in the lexicon. Add an entry for it.", oov);
  }
}

const Pronunciation& Labeller::Pronounce(const std::string& word) {
  ++num_words_;
  if (const auto known = lang_.lexicon().Find(word); !known.empty()) return known.front();
  if (!oov_) {
    throw Error(
        "\"{}\" is not in the lexicon, and the lexicon has no entry for unknown words. Add the "
        "word, or name such an entry with --oov. Letter case matters.",
        word);
  }
  unknown_.Add(word);
  return *oov_;
}

std::vector<int> Labeller::Labels(std::span<const std::string> words) {
  std::vector<int> labels;
  for (const std::string& word : lang_.SplitTranscript(words)) {
    if (IsReservedWord(word)) continue;
    if (!labels.empty() && lang_.space_unit() != 0) labels.push_back(lang_.space_unit());
    const std::vector<int>& units = Pronounce(word).units;
    labels.insert(labels.end(), units.begin(), units.end());
  }
  if (labels.empty()) {
    throw Skip("empty transcript", "its transcript has no words. Supply them, or remove the line.");
  }
  return labels;
}

void Labeller::ReportUnknownWords(const std::string& text_name, double most_share) const {
  if (unknown_.total() == 0) return;
  const std::string finding =
      fmt::format("{}: {} of {} words ({} distinct) are not in the lexicon, such as {}", text_name,
                  unknown_.total(), num_words_, unknown_.distinct(), unknown_.Examples());
  if (static_cast<double>(unknown_.total()) > most_share * static_cast<double>(num_words_)) {
    throw Error(
        "{}. That is over {:g}%. Check that both have the same letter case, punctuation and "
        "script; "
        "normalize-text sets the first two. If it is meant, raise --max-unknown-share.",
        finding, 100 * most_share);
  }
  Warn("{}. They were labelled as {}.", finding, oov_->word);
}

void LabelCountOptions::Register(Options& options) {
  options.Add("add-blanks", &add_blanks,
              "Count L + 1 blanks (label 0) for each sequence of L labels, as label.counts needs.");
  options.Add("counts-dim", &counts_dim,
              "The number of counts, the blank's included; 0 means up to the largest label.");
}

LabelCounter::LabelCounter(const LabelCountOptions& options) : options_(options) {
  RequireInRange("counts-dim", options.counts_dim, 0, kMostLabels);
  counts_.resize(std::max(options.counts_dim, 1));
}

void LabelCounter::Add(std::span<const int> labels) {
  const int first = options_.add_blanks ? 1 : 0;
  const int last = (options_.counts_dim > 0 ? options_.counts_dim : kMostLabels) - 1;
  for (const int label : labels) {
    if (label < first || label > last) {
      throw Error(
          "the label {} is outside {} to {}. Check the labels, --add-blanks and --counts-dim.",
          label, first, last);
    }
    if (label >= std::ssize(counts_)) counts_.resize(label + 1);
    ++counts_[label];
  }
  if (options_.add_blanks) counts_[0] += static_cast<double>(labels.size() + 1);
}

std::vector<double> LabelCounter::Counts() const {
  std::vector<double> counts = counts_;
  MissingWords unseen;
  for (size_t label = 0; label < counts.size(); ++label) {
    if (counts[label] > 0) continue;
    counts[label] = 1;
    unseen.Add(std::to_string(label));
  }
  if (unseen.total() > 0) {
    Warn("{} of {} labels never occur, such as {}. Each is counted once.{}", unseen.total(),
         counts.size(), unseen.Examples(),
         counts_[0] == 0 ? " To count the blank, label 0, give --add-blanks." : "");
  }
  return counts;
}

}  // namespace ossicle

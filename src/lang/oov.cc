#include "lang/oov.h"

#include <algorithm>
#include <vector>

#include "base/log.h"
#include "base/text.h"

namespace ossicle {

void MissingWords::Add(std::string_view word) {
  ++counts_[std::string(word)];
  ++total_;
}

std::string MissingWords::Examples() const {
  constexpr size_t kMaxExamples = 5;
  std::vector<std::pair<std::string, int64_t>> commonest(std::min(kMaxExamples, counts_.size()));
  std::partial_sort_copy(counts_.begin(), counts_.end(), commonest.begin(), commonest.end(),
                         [](const auto& a, const auto& b) {
                           return a.second != b.second ? a.second > b.second : a.first < b.first;
                         });
  std::vector<std::string> quoted;
  quoted.reserve(commonest.size());
  for (const auto& entry : commonest) quoted.push_back(fmt::format("\"{}\"", Excerpt(entry.first)));
  return Join(quoted, ", ");
}

void OovStats::Report(const std::string& text_name, const std::string& oov_word,
                      double max_oov_rate) const {
  if (unknown.total() == 0) return;
  const std::string finding =
      fmt::format("{}: {} of {} words ({} distinct) are not in the lexicon, such as {}", text_name,
                  unknown.total(), num_words, unknown.distinct(), unknown.Examples());
  if (static_cast<double>(unknown.total()) > max_oov_rate * static_cast<double>(num_words)) {
    throw Error(
        "{}. That is over {:g}%. Check that both have the same letter case, punctuation and "
        "script; normalize-text sets the first two. If it is meant, raise --max-unknown-share.",
        finding, 100 * max_oov_rate);
  }
  Warn("{}. They were labelled as {}.", finding, oov_word);
}

}  // namespace ossicle

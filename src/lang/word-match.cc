#include "lang/word-match.h"

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace ossicle {

void MissingWords::Add(std::string_view word) {
  ++counts_[std::string(word)];
  ++total_;
}

std::string MissingWords::Examples() const {
  constexpr size_t kMostExamples = 5;
  std::vector<std::pair<std::string, int64_t>> commonest(std::min(kMostExamples, counts_.size()));
  std::partial_sort_copy(counts_.begin(), counts_.end(), commonest.begin(), commonest.end(),
                         [](const auto& a, const auto& b) {
                           return a.second != b.second ? a.second > b.second : a.first < b.first;
                         });
  std::vector<std::string> quoted;
  quoted.reserve(commonest.size());
  for (const auto& entry : commonest) quoted.push_back(fmt::format("\"{}\"", Excerpt(entry.first)));
  return Join(quoted, ", ");
}

}  // namespace ossicle

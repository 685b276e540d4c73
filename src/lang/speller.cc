#include "lang/speller.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace ossicle {
namespace {

constexpr std::string_view kWordMark = "\u2581";

int FindSpace(const std::vector<std::string>& units, const std::string& space_char) {
  const std::vector<std::string> names = space_char.empty()
                                             ? std::vector<std::string>{"<SPACE>", "<space>", "|"}
                                             : std::vector{Compose(space_char)};
  for (const std::string& name : names) {
    const auto unit = std::find(units.begin(), units.end(), name);
    if (unit != units.end()) return static_cast<int>(unit - units.begin()) + 1;
  }
  if (space_char.empty()) return Speller::kNoSpace;
  throw Error("there is no unit \"{}\". Give --space-char the unit between words.", space_char);
}

}  // namespace

void SpellingOptions::Register(Options& options) {
  options.Add("space-char", &space_char,
              "The unit between words; if empty, <SPACE>, <space> or |, where there is one.");
  options.Add("join-units", &join_units,
              "Where no unit parts words, write the units without spaces, as Chinese is written.");
}

Speller::Speller(std::vector<std::string> units, const SpellingOptions& options)
    : units_(std::move(units)),
      space_(FindSpace(units_, options.space_char)),
      join_units_(options.join_units) {
  for (int unit = 1; unit <= num_units(); ++unit) marks_words_ |= BeginsWord(unit);
}

bool Speller::BeginsWord(int unit) const {
  return unit == space_ || Name(unit).starts_with(kWordMark);
}

std::string_view Speller::Letters(int unit) const {
  if (unit == space_) return {};
  return std::string_view(Name(unit)).substr(BeginsWord(unit) ? kWordMark.size() : 0);
}

std::vector<std::string> Speller::Spell(std::span<const int> units) const {
  std::vector<std::string> words;
  for (const int unit : units) {
    if (words.empty() || (marks_words_ ? BeginsWord(unit) : !join_units_)) words.emplace_back();
    words.back() += Letters(unit);
  }
  std::erase(words, "");
  return words;
}

}  // namespace ossicle

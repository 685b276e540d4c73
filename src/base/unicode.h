#pragma once

// Words and characters in any script. All text here is UTF-8.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ossicle {

/// The words of a line in the one spelling by which they are compared: composed (NFC), and without
/// soft hyphens, marks of direction or a terminal's colours. Any white space, control character or
/// zero-width space separates two.
std::vector<std::string> SplitWords(std::string_view line);

/// The length of the tag, such as <UNK> or [NOISE], that `text` begins with, or 0.
size_t TagLength(std::string_view text);

/// A word's characters, where a tag is one. Inside a longer word only ASCII can be in a tag, since
/// Chinese has no spaces to tell a tag from a phrase in brackets.
std::vector<std::string> SpellWord(std::string_view word);

/// Whether the word begins in a script that is written without spaces.
bool BeginsUnspaced(std::string_view word);

/// Words as a reader expects them: with no space between two of a script that is written without,
/// such as Chinese, Japanese or Thai. Where such text is spelled a character to a word, its digits
/// and Latin letters are joined too.
std::string JoinWords(std::span<const std::string> words);

/// The columns that a terminal gives the text: two for a Chinese character, none for an accent.
int DisplayWidth(std::string_view text);

/// Counts the letters of a text, outside its tags, to tell how it is written.
class LetterCensus {
 public:
  void Add(std::string_view line);

  /// Whether it is mainly in a script without spaces.
  bool IsUnspaced() const;

  /// The tag of a language with its own rules of letter case, if the letters point to one: "tr" for
  /// Turkish and Azeri, "lt" or "el". Otherwise "und".
  std::string CasingLanguage() const;

  int64_t upper_case() const { return upper_case_; }
  int64_t lower_case() const { return lower_case_; }

 private:
  void AddLetter(int32_t letter);

  int64_t letters_ = 0;
  int64_t upper_case_ = 0;
  int64_t lower_case_ = 0;
  int64_t unspaced_ = 0;
  int64_t greek_ = 0;
  int64_t lithuanian_ = 0;
  int64_t turkic_ = 0;
  int64_t plain_i_ = 0;
  int64_t not_turkic_ = 0;
};

}  // namespace ossicle

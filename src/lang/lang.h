#pragma once

#include <array>
#include <string>
#include <vector>

#include "base/options.h"
#include "lang/lexicon.h"
#include "lang/symbol-table.h"

namespace ossicle {

class StagedDirectory;

struct DictOptions {
  enum class Type { kPhones, kCharacters };

  Type type = Type::kPhones;
  std::string space_char = "<SPACE>";

  void Register(Options& options);
};

/// What a lang directory says: the lexicon, and the numbering of its words and tokens.
class Lang {
 public:
  /// Those that Write can write.
  static constexpr std::array kFiles = {"units.txt",    "tokens.txt",          "words.txt",
                                        "lexiconp.txt", "lexicon_numbers.txt", "space_char",
                                        "text.conf"};

  /// Reads a dict directory: lexiconp.txt or else lexicon.txt, and units.txt and text.conf if they
  /// are there.
  static Lang FromDict(const std::string& directory, const DictOptions& options);

  /// Reads what Write wrote.
  static Lang Read(const std::string& directory);

  /// `space_char` is the unit between words, or empty if there is none. `text_config` is the
  /// content of a text.conf.
  Lang(Lexicon lexicon, const std::string& space_char, std::string text_config = "");

  /// Writes the text files of a lang directory, and makes the directory.
  void Write(const std::string& directory) const;

  /// Writes them as part of a larger set of files.
  void Write(const StagedDirectory& directory) const;

  const Lexicon& lexicon() const { return lexicon_; }
  int num_units() const { return static_cast<int>(lexicon_.units.size()); }

  /// The id of the unit between words, or 0.
  int space_unit() const { return space_unit_; }

  /// <eps>, the sorted words, and #0.
  const SymbolTable& words() const { return words_; }
  int WordId(const Pronunciation& pronunciation) const;

  /// For each pronunciation, the k of the symbol #k that tells it from its homophones and from
  /// longer ones that begin with it; 0 where none is needed.
  const std::vector<int>& disambiguators() const { return disambiguators_; }

  /// The k of the last symbol, which follows the space. No pronunciation has it.
  int last_disambiguator() const { return last_disambiguator_; }

  /// The id of #k in tokens.txt.
  int DisambiguationToken(int k) const { return num_units() + 2 + k; }

 private:
  SymbolTable Tokens() const;

  Lexicon lexicon_;
  int space_unit_ = 0;
  SymbolTable words_;
  std::vector<int> disambiguators_;
  int last_disambiguator_ = 0;
  std::string text_config_;
};

}  // namespace ossicle

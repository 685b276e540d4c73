#include "lang/lang.h"

#include <algorithm>
#include <filesystem>
#include <numeric>

#include "base/log.h"
#include "base/text.h"
#include "io/input.h"
#include "io/output.h"
#include "io/staged-directory.h"
#include "lang/units.h"

namespace ossicle {
namespace {

bool Exists(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

std::vector<int> AssignDisambiguators(const std::vector<Pronunciation>& pronunciations) {
  std::vector<int> order(pronunciations.size());
  std::iota(order.begin(), order.end(), 0);
  const auto units = [&](int index) -> const auto& { return pronunciations[index].units; };
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return units(a) < units(b); });

  std::vector<int> numbers(order.size());
  for (size_t i = 0; i < order.size(); ++i) {
    const std::vector<int>& own = units(order[i]);
    if (i > 0 && own == units(order[i - 1])) {
      numbers[order[i]] = numbers[order[i - 1]] + 1;
    } else if (i + 1 < order.size()) {
      const std::vector<int>& next = units(order[i + 1]);
      if (own.size() <= next.size() && std::equal(own.begin(), own.end(), next.begin())) {
        numbers[order[i]] = 1;
      }
    }
  }
  return numbers;
}

std::string ReadIfPresent(const std::string& path) { return Exists(path) ? ReadAll(path) : ""; }

/// A word that was added to lexicon.txt after lexiconp.txt was made would be lost without a sign.
void RequireAllWords(const std::string& plain, const Lexicon& lexicon,
                     const std::string& weighted) {
  for (const std::string& word : ReadHeadwords(plain)) {
    if (!lexicon.Find(word).empty() || word.starts_with('#')) continue;
    throw Error(
        "{} has the word \"{}\", but {}, which takes its place, does not. Remove the file "
        "that is out of date.",
        plain, word, weighted);
  }
}

}  // namespace

void DictOptions::Register(Options& options) {
  options.AddChoice("dict-type", &type, {{"phn", Type::kPhones}, {"char", Type::kCharacters}},
                    "Whether the units are phones or characters.");
  options.Add("space-char", &space_char,
              "With characters, the unit between words; empty if the script has no spaces.");
}

Lang Lang::FromDict(const std::string& directory, const DictOptions& options) {
  const bool characters = options.type == DictOptions::Type::kCharacters;
  const std::string plain = directory + "/lexicon.txt";
  const std::string weighted = directory + "/lexiconp.txt";
  const std::string units = directory + "/units.txt";
  const LexiconFormat format{.has_probabilities = Exists(weighted),
                             .spell_bare_words = characters,
                             .units_file = Exists(units) ? units : "",
                             .extra_unit = characters ? Compose(options.space_char) : ""};
  if (!format.has_probabilities && !Exists(plain)) {
    throw Error("there is no {}, nor a lexiconp.txt beside it. A dict directory needs one.", plain);
  }
  Lexicon lexicon = ReadLexicon(format.has_probabilities ? weighted : plain, format);
  if (format.has_probabilities && Exists(plain)) {
    RequireAllWords(plain, lexicon, weighted);
    Log("using {}, not {}.", weighted, plain);
  }
  const std::string text_config = ReadIfPresent(directory + "/text.conf");
  return At(directory, [&] { return Lang(std::move(lexicon), format.extra_unit, text_config); });
}

Lang Lang::Read(const std::string& directory) {
  for (const char* file : {"/lexiconp.txt", "/units.txt", "/space_char"}) {
    if (!Exists(directory + file)) {
      throw Error("there is no {}{}. Make the lang directory with utils/ctc_compile_dict_token.sh.",
                  directory, file);
    }
  }
  const LexiconFormat format{
      .has_probabilities = true, .is_compiled = true, .units_file = directory + "/units.txt"};
  Lexicon lexicon = ReadLexicon(directory + "/lexiconp.txt", format);
  const std::string space_file = ReadAll(directory + "/space_char");
  const std::vector<std::string_view> space = SplitSymbols(space_file);
  const std::string text_config = ReadIfPresent(directory + "/text.conf");
  return At(directory, [&] {
    return Lang(std::move(lexicon), space.empty() ? "" : Compose(space[0]), text_config);
  });
}

Lang::Lang(Lexicon lexicon, const std::string& space_char, std::string text_config)
    : lexicon_(std::move(lexicon)),
      disambiguators_(AssignDisambiguators(lexicon_.pronunciations)),
      text_config_(std::move(text_config)) {
  const SymbolTable units = NumberUnits(lexicon_.units);
  for (const std::string_view reserved : {kEpsilon, kBlank}) {
    if (units.Find(reserved)) {
      throw Error("{} cannot be a unit: every graph has it already. Remove or rename it.",
                  reserved);
    }
  }
  space_unit_ = units.Find(space_char).value_or(0);
  if (space_unit_ == 0 && !space_char.empty()) {
    throw Error("units.txt lacks the space \"{}\". Add it, or name another with --space-char.",
                space_char);
  }
  words_.FindOrAdd(kEpsilon);
  for (const Pronunciation& entry : lexicon_.pronunciations) words_.FindOrAdd(entry.word);
  words_.FindOrAdd(kBackoffSymbol);
  for (const int k : disambiguators_) last_disambiguator_ = std::max(last_disambiguator_, k + 1);
}

int Lang::WordId(const Pronunciation& pronunciation) const {
  return words_.Find(pronunciation.word).value_or(0);
}

SymbolTable Lang::Tokens() const {
  SymbolTable tokens;
  tokens.Add(kEpsilon, 0);
  tokens.Add(kBlank, kBlankToken);
  for (int k = 1; k <= num_units(); ++k) tokens.Add(lexicon_.units[k - 1], TokenOfUnit(k));
  for (int k = 0; k <= last_disambiguator_; ++k) {
    std::string name = fmt::format("#{}", k);
    while (tokens.Find(name)) name.insert(0, 1, '#');  // A unit has that name.
    tokens.Add(name, DisambiguationToken(k));
  }
  return tokens;
}

void Lang::Write(const std::string& directory) const {
  StagedDirectory staged(directory, {kFiles.begin(), kFiles.end()});
  Write(staged);
  staged.Commit();
}

void Lang::Write(const StagedDirectory& directory) const {
  NumberUnits(lexicon_.units).Write(directory.Path("units.txt"));
  Tokens().Write(directory.Path("tokens.txt"));
  words_.Write(directory.Path("words.txt"));
  std::string names;
  std::string numbers;
  for (const Pronunciation& entry : lexicon_.pronunciations) {
    names += fmt::format("{} {}", entry.word, entry.probability);
    numbers += entry.word;
    for (const int unit : entry.units) {
      names += ' ' + lexicon_.units[unit - 1];
      numbers += fmt::format(" {}", unit);
    }
    names += '\n';
    numbers += '\n';
  }
  WriteAll(directory.Path("lexiconp.txt"), names);
  WriteAll(directory.Path("lexicon_numbers.txt"), numbers);
  WriteAll(directory.Path("space_char"), space_unit_ ? lexicon_.units[space_unit_ - 1] + '\n' : "");
  if (!text_config_.empty()) WriteAll(directory.Path("text.conf"), text_config_);
}

}  // namespace ossicle

#include "score/transcripts.h"

#include <algorithm>
#include <istream>
#include <iterator>
#include <optional>
#include <unordered_set>

#include "base/unicode.h"
#include "io/table-reader.h"

namespace ossicle {
namespace {

using Table = std::vector<KeyedTranscript>;

struct WordsOrIntegers {
  Words words;
};

}  // namespace

template <>
struct Codec<WordsOrIntegers> {
  static constexpr bool kOneLine = true;

  static WordsOrIntegers Read(std::istream& stream) {
    if (stream.rdbuf()->sgetc() != '\0') return {Codec<Words>::Read(stream)};
    WordsOrIntegers value;
    for (const int id : Codec<IntVector>::Read(stream)) value.words.push_back(std::to_string(id));
    return value;
  }
};

namespace {

Table ReadTable(const std::string& name) {
  Table table;
  TableReader<WordsOrIntegers> reader(IsTableSpecifier(name) ? name : "ark:" + name);
  while (reader.Next())
    table.push_back({reader.key(), std::move(reader.value().words), reader.Place()});
  return table;
}

/// The same line read as "word... (id)", where Sphinx puts a score after the id.
std::optional<KeyedTranscript> AsTrnLine(const KeyedTranscript& read) {
  const std::string line(Trim(read.key + ' ' + Join(read.words, " ")));
  const size_t open = line.rfind('(');
  if (open == std::string::npos || !line.ends_with(')')) return std::nullopt;
  const auto [id, score] =
      SplitFirstField(std::string_view(line).substr(open + 1, line.size() - open - 2));
  if (id.empty() || !(score.empty() || TryParse<double>(score))) return std::nullopt;
  KeyedTranscript transcript{
      std::string(id), {}, read.place.substr(0, read.place.size() - read.key.size())};
  transcript.place += id;
  for (const std::string_view word : SplitFields(std::string_view(line).substr(0, open))) {
    if (word != "<s>" && word != "</s>") transcript.words.emplace_back(word);
  }
  return transcript;
}

/// Nothing unless every line ends in an id.
std::optional<Table> AsTrn(const Table& table) {
  Table trn;
  for (const KeyedTranscript& read : table) {
    if (read.key.starts_with(";;")) continue;
    std::optional<KeyedTranscript> line = AsTrnLine(read);
    if (!line) return std::nullopt;
    trn.push_back(std::move(*line));
  }
  return trn;
}

/// The number of distinct ids that both have.
size_t NumShared(const Table& a, const Table& b) {
  std::unordered_set<std::string_view> keys;
  for (const KeyedTranscript& transcript : a) keys.insert(transcript.key);
  size_t shared = 0;
  for (const KeyedTranscript& transcript : b) shared += keys.erase(transcript.key);
  return shared;
}

void RefuseAlternatives(const Table& trn) {
  for (const KeyedTranscript& transcript : trn) {
    const std::string line = Join(transcript.words, " ");
    if (line.find('}', line.find('/', line.find('{'))) == std::string::npos) continue;
    throw Error("{}: sclite's alternatives, {{ a / b }}, are not supported. Keep one of them.",
                transcript.place);
  }
}

/// A Kaldi table may end its lines in "(laughs)", so a table is a .trn file only if that reading
/// matches no fewer ids.
void RecogniseTrn(Table& references, Table& hypotheses) {
  std::optional<Table> reference_trn = AsTrn(references);
  std::optional<Table> hypothesis_trn = AsTrn(hypotheses);
  if (!reference_trn && !hypothesis_trn) return;
  if (NumShared(reference_trn ? *reference_trn : references,
                hypothesis_trn ? *hypothesis_trn : hypotheses) <
      NumShared(references, hypotheses)) {
    return;
  }
  if (reference_trn) RefuseAlternatives(references = std::move(*reference_trn));
  if (hypothesis_trn) RefuseAlternatives(hypotheses = std::move(*hypothesis_trn));
}

LetterCensus CensusOf(const Table& table) {
  LetterCensus census;
  for (const KeyedTranscript& transcript : table) census.Add(Join(transcript.words, " "));
  return census;
}

/// Characters to a word, or 0 if there is no word.
double MeanWordLength(const Table& table) {
  double words = 0;
  double characters = 0;
  for (const KeyedTranscript& transcript : table) {
    for (const std::string& word : transcript.words)
      characters += static_cast<double>(SpellWord(word).size());
    words += static_cast<double>(transcript.words.size());
  }
  return words > 0 ? characters / words : 0;
}

}  // namespace

void TranscriptPair::RequireSameCase() const {
  const LetterCensus ref = CensusOf(references);
  const LetterCensus hyp = CensusOf(hypotheses);
  const auto is_upper = [](const LetterCensus& text) {
    return text.upper_case() > 10 * text.lower_case();
  };
  const auto is_lower = [](const LetterCensus& text) {
    return text.lower_case() > text.upper_case();
  };
  if (ref.IsUnspaced() || !((is_upper(ref) && is_lower(hyp)) || (is_lower(ref) && is_upper(hyp))))
    return;

  const Normalizer lower({.fold_case = NormalizerOptions::Case::kLower});
  const auto fold = [&](const KeyedTranscript& line) { return lower.Words(Join(line.words, " ")); };
  std::unordered_set<std::string> known;
  for (const KeyedTranscript& reference : references) {
    for (std::string& word : fold(reference)) known.insert(std::move(word));
  }
  for (const KeyedTranscript& hypothesis : hypotheses) {
    if (std::ranges::none_of(fold(hypothesis),
                             [&](const auto& word) { return known.contains(word); }))
      continue;
    throw Error(
        "{} is in upper case and {} is not, so even the right words would count as errors. Give "
        "--fold-case=lower to compare them alike, or --check-case=false to count those errors.",
        is_upper(ref) ? reference_name : hypothesis_name,
        is_upper(ref) ? hypothesis_name : reference_name);
  }
}

bool TranscriptPair::LacksWordBoundaries() const {
  constexpr double kLongestMeanWord = 6;  // Words average under 2 characters in Chinese, 4 in Thai.
  if (!CensusOf(references).IsUnspaced()) return false;
  const double ref = MeanWordLength(references);
  const double hyp = MeanWordLength(hypotheses);
  return (hyp > 0 && (ref == 1) != (hyp == 1)) || std::max(ref, hyp) > kLongestMeanWord;
}

std::vector<TranscriptPair> ReadTranscriptPairs(const std::string& references,
                                                const std::vector<std::string>& hypotheses,
                                                const NormalizerOptions& options) {
  const Table reference_table = ReadTable(references);  // Once, since it may be a pipe.
  std::vector<TranscriptPair> pairs;
  for (const std::string& name : hypotheses) {
    TranscriptPair pair{references, name, reference_table, ReadTable(name), options};
    RecogniseTrn(pair.references, pair.hypotheses);
    if (options.language == NormalizerOptions::kAutoLanguage) {
      pair.normalizer.language = CensusOf(pair.references).CasingLanguage();
    }
    const Normalizer normalizer(pair.normalizer);
    for (Table* table : {&pair.references, &pair.hypotheses}) {
      for (KeyedTranscript& line : *table) line.words = normalizer.Words(Join(line.words, " "));
    }
    pairs.push_back(std::move(pair));
  }
  return pairs;
}

Words ReadVocabulary(const std::string& name, const TranscriptPair& pair) {
  const Normalizer normalizer(pair.normalizer);
  Words vocabulary;
  Input input(name);
  LineReader(input.stream(), input.name()).ForEach([&](std::string_view line) {
    std::ranges::move(normalizer.Words(SplitFirstField(line).first),
                      std::back_inserter(vocabulary));
  });
  if (vocabulary.empty()) throw Error("{} has no words. Give one on each line.", input.name());
  return vocabulary;
}

}  // namespace ossicle

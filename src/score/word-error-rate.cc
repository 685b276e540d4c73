#include "score/word-error-rate.h"

#include <ostream>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/log.h"
#include "io/codec.h"

namespace ossicle {
namespace {

/// Gives each distinct word a number.
class Vocabulary {
 public:
  IntVector Number(const Words& words) {
    IntVector ids;
    ids.reserve(words.size());
    for (const std::string& word : words) {
      const auto [entry, is_new] = ids_.try_emplace(word, static_cast<int>(words_.size()));
      if (is_new) words_.push_back(entry->first);
      ids.push_back(entry->second);
    }
    return ids;
  }

  const std::string& Word(int id) const { return words_[id]; }

 private:
  std::unordered_map<std::string, int> ids_;
  Words words_;
};

struct NumberedTable {
  std::vector<std::string> keys;  // In the order of the table.
  std::unordered_map<std::string, IntVector> words;
};

NumberedTable Number(const std::vector<KeyedTranscript>& transcripts, Tokens tokens,
                     Vocabulary& vocabulary) {
  NumberedTable table;
  for (const KeyedTranscript& transcript : transcripts) {
    const IntVector ids = vocabulary.Number(Tokenize(transcript.words, tokens));
    if (!table.words.emplace(transcript.key, ids).second) {
      throw Error("{}: this id occurs twice. Keep one transcript for each utterance.",
                  transcript.place);
    }
    table.keys.push_back(transcript.key);
  }
  return table;
}

std::vector<std::string> KeysMissingFrom(const NumberedTable& other, const NumberedTable& table) {
  std::vector<std::string> missing;
  for (const std::string& key : table.keys) {
    if (!other.words.contains(key)) missing.push_back(key);
  }
  return missing;
}

std::vector<AlignedToken> AlignTokens(const IntVector& reference, const IntVector& hypothesis,
                                      const Vocabulary& vocabulary) {
  std::vector<AlignedToken> aligned;
  auto ref = reference.begin();
  auto hyp = hypothesis.begin();
  for (const Edit edit : AlignEdits(reference, hypothesis)) {
    aligned.push_back({edit, edit == Edit::kInsertion ? "" : vocabulary.Word(*ref++),
                       edit == Edit::kDeletion ? "" : vocabulary.Word(*hyp++)});
  }
  return aligned;
}

void WriteDetails(std::span<const AlignedToken> aligned, std::ostream& stream) {
  for (const auto& [edit, ref, hyp] : aligned) {
    switch (edit) {
      case Edit::kCorrect:
        stream << "correct " << ref;
        break;
      case Edit::kSubstitution:
        stream << "substitution " << ref << ' ' << hyp;
        break;
      case Edit::kInsertion:
        stream << "insertion " << hyp;
        break;
      case Edit::kDeletion:
        stream << "deletion " << ref;
        break;
    }
    stream << '\n';
  }
}

}  // namespace

std::string WerTotals::Report() const {
  return fmt::format(
      "{} {:.2f} [ {} / {}, {} ins, {} del, {} sub ]{}\n"
      "%SER {:.2f} [ {} / {} ]\n"
      "Scored {} sentences, {} not present in hyp.\n",
      RateName(tokens), Percent(edits.errors(), words), edits.errors(), words, edits.insertions,
      edits.deletions, edits.substitutions, absent_sentences > 0 ? " [PARTIAL]" : "",
      Percent(wrong_sentences, sentences), wrong_sentences, sentences, sentences, absent_sentences);
}

WerTotals Score(const TranscriptPair& pair, ScoringMode mode, Tokens tokens, std::ostream* details,
                ErrorReport* report) {
  Tokens counted = tokens;
  if (tokens == Tokens::kWords && pair.LacksWordBoundaries()) {
    Log("the script has no spaces, and the two tables are not both divided into words, so each "
        "character counts as a word.");
    counted = Tokens::kCharacters;
  }
  Vocabulary vocabulary;
  const NumberedTable references = Number(pair.references, counted, vocabulary);
  NumberedTable hypotheses = Number(pair.hypotheses, counted, vocabulary);

  if (const auto extra = KeysMissingFrom(references, hypotheses); !extra.empty()) {
    Warn("{} of the hypotheses, such as {}, have no reference in {} and are not scored.",
         extra.size(), extra.front(), pair.reference_name);
  }
  const std::vector<std::string> absent = KeysMissingFrom(hypotheses, references);
  if (mode == ScoringMode::kStrict && !absent.empty()) {
    throw Error(
        "{} has no hypothesis for {} of the {} references, such as {}. Check that every decoding "
        "job finished. --mode=all counts their words as deleted, and --mode=present leaves them "
        "out.",
        pair.hypothesis_name, absent.size(), references.keys.size(), absent.front());
  }

  WerTotals totals;
  totals.tokens = tokens;
  totals.absent_sentences = std::ssize(absent);
  for (const std::string& key : references.keys) {
    if (mode == ScoringMode::kPresent && !hypotheses.words.contains(key)) continue;
    const IntVector& reference = references.words.at(key);
    const IntVector& hypothesis = hypotheses.words[key];
    totals.edits += CountEdits(reference, hypothesis);
    totals.words += std::ssize(reference);
    ++totals.sentences;
    if (reference != hypothesis) ++totals.wrong_sentences;
    if (details == nullptr && report == nullptr) continue;
    std::vector<AlignedToken> aligned = AlignTokens(reference, hypothesis, vocabulary);
    if (details != nullptr) WriteDetails(aligned, *details);
    if (report != nullptr) report->Add(key, std::move(aligned));
  }
  if (totals.words == 0) {
    throw Error(
        "there is no word of {} to score, so there is no error rate. Check that its lines are an "
        "id and words, and that the hypotheses have the same ids.",
        pair.reference_name);
  }
  return totals;
}

}  // namespace ossicle

#include "score/word-error-rate.h"

#include <algorithm>
#include <ostream>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/log.h"
#include "io/table-reader.h"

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

}  // namespace

std::string ScoredSet::RateLine() const {
  const EditCounts& edits = total.edits;
  return fmt::format("{} {:.2f} [ {} / {}, {} ins, {} del, {} sub ]{}", RateName(tokens),
                     Percent(edits.errors(), total.tokens), edits.errors(), total.tokens,
                     edits.insertions, edits.deletions, edits.substitutions,
                     absent_sentences > 0 ? " [PARTIAL]" : "");
}

std::string ScoredSet::Summary() const {
  const int64_t sentences = std::ssize(utterances);
  const int64_t wrong = std::ranges::count_if(utterances, [](const ScoredUtterance& utterance) {
    return utterance.counts.edits.errors() > 0;
  });
  return fmt::format("{}\n%SER {:.2f} [ {} / {} ]\nScored {} sentences, {} not present in hyp.\n",
                     RateLine(), Percent(wrong, sentences), wrong, sentences, sentences,
                     absent_sentences);
}

void ScoredSet::WriteAlignments(std::ostream& stream) const {
  for (const ScoredUtterance& utterance : utterances) {
    for (const auto& [edit, ref, hyp] : utterance.aligned) {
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
}

ScoredSet Score(const TranscriptPair& pair, const ScoringTask& task) {
  const Tokens counted = task.counted();
  if (counted != task.tokens) {
    Log("the script has no spaces, and the two tables are not both divided into words, so each "
        "character counts as a word.");
  }
  Vocabulary vocabulary;
  const NumberedTable references = Number(pair.references, counted, vocabulary);
  NumberedTable hypotheses = Number(pair.hypotheses, counted, vocabulary);

  if (const auto extra = KeysMissingFrom(references, hypotheses); !extra.empty()) {
    Warn("{} of the hypotheses, such as {}, have no reference in {} and are not scored.",
         extra.size(), extra.front(), pair.reference_name);
  }
  const std::vector<std::string> absent = KeysMissingFrom(hypotheses, references);
  if (task.mode == ScoringMode::kStrict && !absent.empty()) {
    throw Error(
        "{} has no hypothesis for {} of the {} references, such as {}. Check that every decoding "
        "job finished. --mode=all counts their words as deleted, and --mode=present leaves them "
        "out.",
        pair.hypothesis_name, absent.size(), references.keys.size(), absent.front());
  }

  ScoredSet set;
  set.tokens = task.tokens;
  set.absent_sentences = std::ssize(absent);
  for (const std::string& key : references.keys) {
    if (task.mode == ScoringMode::kPresent && !hypotheses.words.contains(key)) continue;
    const IntVector& reference = references.words.at(key);
    const IntVector& hypothesis = hypotheses.words[key];
    ScoredUtterance& utterance = set.utterances.emplace_back();
    utterance.key = key;
    utterance.counts = {CountEdits(reference, hypothesis), std::ssize(reference)};
    if (task.align) utterance.aligned = AlignTokens(reference, hypothesis, vocabulary);
    set.total += utterance.counts;
  }
  if (set.total.tokens == 0) {
    throw Error(
        "there is no word of {} to score, so there is no error rate. Check that its lines are an "
        "id and words, and that the hypotheses have the same ids.",
        pair.reference_name);
  }
  return set;
}

void AssignSpeakers(const std::string& utt2spk, ScoredSet& set) {
  std::unordered_map<std::string, std::string> speakers;
  TableReader<std::string> reader(IsTableSpecifier(utt2spk) ? utt2spk : "ark:" + utt2spk);
  while (reader.Next()) {
    if (speakers.try_emplace(reader.key(), reader.value()).first->second != reader.value()) {
      throw Error("{}: this utterance has a second speaker. Keep one.", reader.Place());
    }
  }
  for (ScoredUtterance& utterance : set.utterances) {
    utterance.speaker = speakers[utterance.key];
    if (!utterance.speaker.empty()) continue;
    throw Error("{} has no speaker for {}. Use the utt2spk of the references' data directory.",
                utt2spk, utterance.key);
  }
}

}  // namespace ossicle

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <unordered_set>
#include <utility>

#include "base/log.h"
#include "base/tool.h"
#include "base/unicode.h"
#include "io/output.h"
#include "io/staged-directory.h"
#include "io/table-reader.h"
#include "lang/lexicon.h"
#include "lang/oov.h"
#include "lang/segmenter.h"
#include "lang/text-config.h"
#include "lang/units.h"
#include "lm/held-out-filter.h"
#include "lm/sentences.h"
#include "score/tokens.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Make a dict directory from transcripts alone, to train on letters.",
    .arguments = {"dict-dir", "train-data", "[held-out-data...]"},
    .example = "prepare-letters --lm-text=news.txt data/local/dict data/train data/dev data/test",
    .details =
        "The dict directory gets lexicon.txt, the words to spell; lm_text, the sentences for the\n"
        "language model; text.conf, the options that normalised --lm-text; and tokens, which says\n"
        "\"words\", or \"characters\" for a script without spaces. No data directory is changed.\n"
        "\n"
        "With --lexicon, lexiconp.txt and units.txt take the place of lexicon.txt, and\n"
        "missing_words.txt counts the words of lm_text that the lexicon lacks.",
};

/// In the order of their ids.
std::vector<std::string> ReadTranscripts(const std::string& data) {
  std::multimap<std::string, std::string> table;
  for (TableReader<Words> reader("ark:" + data + "/text"); reader.Next();) {
    table.emplace(reader.key(), Join(reader.value(), " "));
  }
  std::vector<std::string> transcripts;
  transcripts.reserve(table.size());
  for (auto& entry : table) transcripts.push_back(std::move(entry.second));
  return transcripts;
}

Tokens TokensOf(const std::vector<std::string>& transcripts) {
  LetterCensus census;
  for (const std::string& transcript : transcripts) census.Add(transcript);
  return census.IsUnspaced() ? Tokens::kCharacters : Tokens::kWords;
}

bool IsPrivate(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code absent;
  const fs::file_status status = fs::status(path, absent);
  return fs::is_regular_file(status) &&
         (status.permissions() & fs::perms::others_read) == fs::perms::none;
}

/// A user's lexicon in the transcripts' letter case, with an entry for unknown words.
Lexicon ReadFoldedLexicon(const std::string& name, const NormalizerOptions& config) {
  Lexicon lexicon = ReadLexicon(name, {});
  std::vector<Pronunciation>& entries = lexicon.pronunciations;
  if (std::ranges::none_of(entries, IsUnknownWord, &Pronunciation::word)) {
    if (std::ranges::count(lexicon.units, "<UNK>") == 0) lexicon.units.emplace_back("<UNK>");
    const auto unit = std::ranges::find(lexicon.units, "<UNK>") - lexicon.units.begin() + 1;
    entries.push_back({"<UNK>", {static_cast<int>(unit)}});
  }
  const Normalizer folder({.fold_case = config.fold_case, .language = config.language});
  const auto folded = [&](const std::string& word) {
    const Words words = folder.Words(word);
    return words.size() == 1 ? words[0] : word;
  };
  // The labels of "us" are its own, and not those of "US".
  std::stable_partition(entries.begin(), entries.end(), [&](const Pronunciation& entry) {
    return folded(entry.word) == entry.word;
  });
  for (Pronunciation& entry : entries) entry.word = folded(entry.word);
  std::ranges::stable_sort(entries, {}, &Pronunciation::word);
  return lexicon;
}

std::string FormatLexicon(const Lexicon& lexicon) {
  std::string text;
  for (const auto& [word, units, probability] : lexicon.pronunciations) {
    text += fmt::format("{} {}", word, probability);
    for (const int unit : units) text += ' ' + lexicon.units[unit - 1];
    text += '\n';
  }
  return text;
}

class LetterDict {
 public:
  /// `lexicon_name` is empty where words are spelled in letters.
  LetterDict(const std::string& directory, const std::string& train_data,
             const std::string& lexicon_name)
      : training_(ReadTranscripts(train_data)),
        tokens_(TokensOf(training_)),
        config_(FindTextConfig(train_data, training_)),
        plain_({NormalizerOptions::Case::kLower, /*strip_punctuation=*/true, config_.language}),
        filter_(tokens_ == Tokens::kCharacters),
        directory_(directory, {"lexicon.txt", "lexiconp.txt", "units.txt", "missing_words.txt",
                               "lm_text", "text.conf", "tokens"}),
        lm_text_path_(directory_.Path("lm_text")),
        lm_text_(lm_text_path_) {
    lm_text_.CopyAccess(train_data + "/text");
    if (!lexicon_name.empty()) lexicon_ = ReadFoldedLexicon(lexicon_name, config_);
    for (const std::string& transcript : training_) {
      const Words sentence = Split(SplitWords(transcript));
      for (const std::string& word : sentence) {
        for (std::string& letter : SpellWord(word)) alphabet_.insert(std::move(letter));
      }
      AddSentence(sentence);
    }
    if (alphabet_.empty()) throw Error("{}/text has no words. Supply the transcripts.", train_data);
    ReportUnknownWords(train_data + "/text", "They are learnt as <UNK>, and cannot be recognised");
  }

  /// Held-out words need spellings for their labels, though the graph takes only the model's.
  void AddHeldOut(const std::string& data) {
    for (const std::string& transcript : ReadTranscripts(data)) {
      for (const std::string& word : Split(SplitWords(transcript))) AddWord(word);
      filter_.AddHeldOut(Simplify(transcript));
    }
  }

  /// Call once, after the last AddHeldOut.
  void AddText(const std::string& name, const SentenceOptions& options) {
    for (const std::string& transcript : training_) filter_.AddTraining(Simplify(transcript));
    if (IsPrivate(name)) lm_text_.CopyAccess(name);
    const Normalizer normalizer(config_);
    struct Line {
      Words words;
      std::vector<int> passages;  ///< the held-out ones that it has part of
    };
    std::vector<Line> deferred;
    const auto add_or_defer = [&](Line line) {
      if (line.passages.empty()) return AddSentence(line.words);
      deferred.push_back(std::move(line));
    };
    Line last;
    ForEachSentence(name, options, [&](std::string_view text) {
      const Words tokens = Simplify(text);
      Line line{Split(normalizer.Words(text)), filter_.FindInLine(tokens)};
      if (line.words.empty()) return;
      for (const int passage : filter_.FindAcrossLineBreak(tokens)) {
        last.passages.push_back(passage);
        line.passages.push_back(passage);
      }
      add_or_defer(std::exchange(last, std::move(line)));
    });
    add_or_defer(std::move(last));
    int64_t left_out = 0;
    for (const auto& [sentence, passages] : deferred) {
      if (filter_.Leaks(passages)) {
        ++left_out;
      } else {
        AddSentence(sentence);
      }
    }
    if (left_out > 0) {
      Warn("{} lines of {} hold {} of the test or development sentences, and were left out.",
           left_out, name, filter_.NumLeaked());
    }
    ReportUnknownWords(name, "They cannot be recognised");
  }

  void Commit() {
    lm_text_.Commit();
    if (lexicon_) {
      WriteAll(directory_.Path("lexiconp.txt"), FormatLexicon(*lexicon_));
      NumberUnits(lexicon_->units).Write(directory_.Path("units.txt"));
      WriteMissingWords();
    } else {
      std::string list;
      for (const std::string& word : words_) list += word + '\n';
      WriteAll(directory_.Path("lexicon.txt"), list);
    }
    WriteAll(directory_.Path("text.conf"), config_.ToConfig());
    WriteAll(directory_.Path("tokens"), tokens_ == Tokens::kWords ? "words\n" : "characters\n");
    directory_.Commit();
    if (!lexicon_) Log("there are {} letters and {} words.", alphabet_.size(), words_.size() - 1);
  }

 private:
  Words Split(Words words) const {
    std::erase_if(words, IsReservedWord);
    if (!lexicon_) return Tokenize(words, tokens_);
    Words segmented;
    for (const std::string& word : words) {
      std::ranges::move(SegmentByLexicon(word, *lexicon_), std::back_inserter(segmented));
    }
    return segmented;
  }

  /// A sentence as it is compared with the held-out ones, whatever its case, marks and noises.
  Words Simplify(std::string_view line) const {
    Words words = plain_.Words(line);
    std::erase_if(words, IsReservedWord);
    Words tokens = Tokenize(words, tokens_);
    std::erase_if(tokens,
                  [](const std::string& token) { return TagLength(token) == token.size(); });
    return tokens;
  }

  /// False if the lexicon lacks the word or, with none, if it has a letter that the network never
  /// hears, and so could not learn.
  bool AddWord(const std::string& word) {
    if (lexicon_) return IsUnknownWord(word) || !lexicon_->Find(word).empty();
    if (words_.contains(word)) return true;
    const auto is_in_alphabet = [&](const std::string& letter) {
      return alphabet_.contains(letter);
    };
    if (!std::ranges::all_of(SpellWord(word), is_in_alphabet)) return false;
    words_.insert(word);
    return true;
  }

  void AddSentence(const Words& sentence) {
    for (const std::string& word : sentence) {
      ++stats_.num_words;
      if (AddWord(word)) continue;
      stats_.unknown.Add(word);
      ++missing_counts_[word];
    }
    if (!sentence.empty()) lm_text_.stream() << Join(sentence, " ") << '\n';
  }

  /// Of the sentences since the last report, which came from `name`.
  void ReportUnknownWords(const std::string& name, std::string_view outcome) {
    const auto [num_words, unknown] = std::exchange(stats_, {});
    if (unknown.total() == 0) return;
    const std::string finding = fmt::format(
        "{} of the {} words of {} {}, such as {}", unknown.total(), num_words, name,
        lexicon_ ? "are not in the lexicon" : "have letters that no training transcript has",
        unknown.Examples());
    if (ExceedsMaxOovRate(unknown.total(), num_words)) {
      throw Error("{}. That is over half. Check that the text is in the {} language and script.",
                  finding, lexicon_ ? "lexicon's" : "transcripts'");
    }
    if (lexicon_) {
      Warn("{}. {}. To add them, see missing_words.txt in the dict directory.", finding, outcome);
    }
  }

  /// The commonest first.
  void WriteMissingWords() {
    std::vector<std::pair<std::string, int64_t>> counts(missing_counts_.begin(),
                                                        missing_counts_.end());
    std::ranges::stable_sort(counts, std::greater(),
                             [](const auto& entry) { return entry.second; });
    Output output(directory_.Path("missing_words.txt"));
    output.CopyAccess(lm_text_path_);
    for (const auto& [word, count] : counts) output.stream() << word << ' ' << count << '\n';
    output.Commit();
  }

  std::vector<std::string> training_;
  Tokens tokens_;
  NormalizerOptions config_;
  Normalizer plain_;
  HeldOutFilter filter_;
  StagedDirectory directory_;
  std::string lm_text_path_;
  Output lm_text_;
  std::unordered_set<std::string> alphabet_;
  std::set<std::string> words_ = {"<UNK>"};
  std::optional<Lexicon> lexicon_;
  OovStats stats_;
  std::map<std::string, int64_t> missing_counts_;
};

int Main(int argc, char** argv) {
  std::string lm_text;
  std::string lexicon;
  SentenceOptions sentences;
  return Tool(kDoc)
      .With("lm-text", &lm_text, "More sentences for the language model, one a line.")
      .With("lexicon", &lexicon, "Take the pronunciations of this lexicon, and spell no word.")
      .With(sentences)
      .Run(argc, argv, [&](const Arguments& args) {
        LetterDict dict(args[0], args[1], lexicon);
        for (size_t i = 2; i < args.size(); ++i) dict.AddHeldOut(args[i]);
        if (!lm_text.empty()) dict.AddText(lm_text, sentences);
        dict.Commit();
      });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }

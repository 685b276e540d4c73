#include <algorithm>
#include <filesystem>
#include <map>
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
#include "lang/text-config.h"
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
        "\"words\", or \"characters\" for a script without spaces. No data directory is changed.",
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

class LetterDict {
 public:
  LetterDict(const std::string& directory, const std::string& train_data)
      : training_(ReadTranscripts(train_data)),
        tokens_(TokensOf(training_)),
        config_(FindTextConfig(train_data, training_)),
        plain_({NormalizerOptions::Case::kLower, /*strip_punctuation=*/true, config_.language}),
        filter_(tokens_ == Tokens::kCharacters),
        directory_(directory, {"lexicon.txt", "lm_text", "text.conf", "tokens"}),
        lm_text_(directory_.Path("lm_text")) {
    lm_text_.CopyAccess(train_data + "/text");
    for (const std::string& transcript : training_) {
      const Words sentence = Split(SplitWords(transcript));
      for (const std::string& word : sentence) {
        for (std::string& letter : SpellWord(word)) alphabet_.insert(std::move(letter));
      }
      AddSentence(sentence);
    }
    if (alphabet_.empty()) throw Error("{}/text has no words. Supply the transcripts.", train_data);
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
      if (line.passages.empty()) return AddOutsideSentence(line.words);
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
        AddOutsideSentence(sentence);
      }
    }
    if (left_out > 0) {
      Warn("{} lines of {} hold {} of the test or development sentences, and were left out.",
           left_out, name, filter_.NumLeaked());
    }
    RequireMostlySpelled(name);
  }

  void Commit() {
    lm_text_.Commit();
    std::string lexicon;
    for (const std::string& word : words_) lexicon += word + '\n';
    WriteAll(directory_.Path("lexicon.txt"), lexicon);
    WriteAll(directory_.Path("text.conf"), config_.ToConfig());
    WriteAll(directory_.Path("tokens"), tokens_ == Tokens::kWords ? "words\n" : "characters\n");
    directory_.Commit();
    Log("there are {} letters and {} words.", alphabet_.size(), words_.size() - 1);
  }

 private:
  Words Split(Words words) const {
    std::erase_if(words, IsReservedWord);
    return Tokenize(words, tokens_);
  }

  /// A sentence as it is compared with the held-out ones, whatever its case, marks and noises.
  Words Simplify(std::string_view line) const {
    Words tokens = Split(plain_.Words(line));
    std::erase_if(tokens,
                  [](const std::string& token) { return TagLength(token) == token.size(); });
    return tokens;
  }

  /// False if the word has a letter that the network never hears, and so could not learn.
  bool AddWord(const std::string& word) {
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
      if (!AddWord(word)) unspellable_.Add(word);
    }
    if (!sentence.empty()) lm_text_.stream() << Join(sentence, " ") << '\n';
  }

  void AddOutsideSentence(const Words& sentence) {
    num_outside_words_ += std::ssize(sentence);
    AddSentence(sentence);
  }

  void RequireMostlySpelled(const std::string& name) const {
    if (!ExceedsMaxOovRate(unspellable_.total(), num_outside_words_)) return;
    throw Error(
        "{} of the {} words of {} have letters that no training transcript has, such as {}. That "
        "is "
        "over half. Check that the text is in the transcripts' language and script.",
        unspellable_.total(), num_outside_words_, name, unspellable_.Examples());
  }

  std::vector<std::string> training_;
  Tokens tokens_;
  NormalizerOptions config_;
  Normalizer plain_;
  HeldOutFilter filter_;
  StagedDirectory directory_;
  Output lm_text_;
  std::unordered_set<std::string> alphabet_;
  std::set<std::string> words_ = {"<UNK>"};
  MissingWords unspellable_;
  int64_t num_outside_words_ = 0;
};

int Main(int argc, char** argv) {
  std::string lm_text;
  SentenceOptions sentences;
  return Tool(kDoc)
      .With("lm-text", &lm_text, "More sentences for the language model, one a line.")
      .With(sentences)
      .Run(argc, argv, [&](const Arguments& args) {
        LetterDict dict(args[0], args[1]);
        for (size_t i = 2; i < args.size(); ++i) dict.AddHeldOut(args[i]);
        if (!lm_text.empty()) dict.AddText(lm_text, sentences);
        dict.Commit();
      });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }

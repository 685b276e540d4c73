#include <algorithm>
#include <cmath>
#include <limits>

#include "base/log.h"
#include "base/text.h"
#include "io/input.h"
#include "lm/arpa.h"

namespace ossicle {
namespace {

constexpr std::string_view kKenLmMagic = "mmap lm ";

void RefuseOtherFormats(std::string_view first_line) {
  if (first_line.starts_with(kKenLmMagic)) {
    throw Error(
        "this is a KenLM binary model, not an ARPA file, and it cannot be turned back into one. "
        "Give the ARPA file that build_binary was run on, or make one with train-ngram-lm.");
  }
  if (first_line == "iARPA" || first_line.starts_with("qARPA") || first_line.starts_with("blmt")) {
    throw Error("this is one of IRSTLM's own formats. Convert it with `compile-lm --text=yes`.");
  }
  if (first_line.find('\0') != std::string_view::npos) RequireUtf8(first_line);
}

/// The count in "ngram LENGTH=COUNT", however it is spaced.
std::optional<int64_t> ParseCount(std::string_view line, size_t length) {
  const auto [keyword, rest] = SplitFirstField(line);
  const std::vector<std::string_view> sides = Split(rest, '=');
  if (keyword != "ngram" || sides.size() != 2 || TryParse<size_t>(Trim(sides[0])) != length) {
    return std::nullopt;
  }
  return TryParse<int64_t>(Trim(sides[1]));
}

float ParseLogarithm(std::string_view text, std::string_view what) {
  const auto value = Parse<float>(text, what);
  if (value < std::numeric_limits<float>::infinity()) return value;
  throw Error("{} is {}. Estimate the model again.", what, text);
}

/// Adds the lines of an ARPA file's sections to a model.
class SectionReader {
 public:
  SectionReader(const LineReader& lines, const ArpaOptions& options, NgramModel& model)
      : lines_(lines), options_(options), model_(model), counts_(model.order()) {}

  void ReadLine(std::string_view line) {
    if (ended_) return;
    if (line == "\\end\\") {
      ended_ = true;
    } else if (line.starts_with('\\') || length_ == 0) {
      BeginSection(line);
    } else {
      ReadNgram(SplitSymbols(lines_.untrimmed_line()));
    }
  }

  bool ended() const { return ended_; }
  const std::vector<int64_t>& counts() const { return counts_; }
  int64_t num_unreported() const { return num_unreported_; }

 private:
  void BeginSection(std::string_view line) {
    // An empty section may be left out.
    while (++length_ <= model_.order()) {
      if (line == fmt::format("\\{}-grams:", length_)) return;
    }
    throw Error("\"{}\" is not the heading of a next section in this {}-gram model.", Excerpt(line),
                model_.order());
  }

  void ReadNgram(const std::vector<std::string_view>& fields) {
    const bool has_backoff = std::ssize(fields) == length_ + 2;
    if (!has_backoff && std::ssize(fields) != length_ + 1) {
      throw Error("\"{}\" is not a log-probability, a {}-gram and an optional back-off weight.",
                  Excerpt(lines_.line()), length_);
    }
    NgramModel::Weights weights{.log_prob = ParseLogarithm(fields[0], "a log-probability")};
    if (has_backoff) {
      const float log_backoff = ParseLogarithm(fields.back(), "a back-off weight");
      if (length_ < model_.order()) weights.log_backoff = log_backoff;
    }
    ++counts_[length_ - 1];
    if (!ReadWords(std::span(fields).subspan(1, length_))) return;

    const int context = SupplyContext();
    const int first_new = model_.num_ngrams();
    const int ngram = model_.FindOrAdd(context, words_.back());
    if (ngram < first_new) Complain("this n-gram was listed before; the more probable is kept.");
    if (ngram == first_new || weights.log_prob > model_[ngram].log_prob) model_[ngram] = weights;
  }

  /// Fills words_, and says whether a sentence can contain them.
  bool ReadWords(std::span<const std::string_view> spellings) {
    words_.clear();
    for (const std::string_view spelling : spellings) {
      const std::string composed = Compose(spelling);
      const int word = length_ == 1 ? model_.FindOrAddWord(composed) : model_.FindWord(composed);
      if (word == NgramModel::kAbsent) {
        Complain(fmt::format("\"{}\" has no unigram, so this n-gram is left out.", composed));
        return false;
      }
      words_.push_back(word);
    }
    // Some toolkits pad sentences with several marks, or let n-grams run from one to the next.
    return std::find(words_.begin() + 1, words_.end(), NgramModel::kStart) == words_.end() &&
           std::find(words_.begin(), words_.end() - 1, NgramModel::kEnd) == words_.end() - 1;
  }

  int SupplyContext() {
    int context = NgramModel::kEmpty;
    for (size_t i = 0; i + 1 < words_.size(); ++i) {
      int longer = model_.Find(context, words_[i]);
      if (longer == NgramModel::kAbsent) {
        const double log_prob = model_.LogProb(std::span(words_).first(i), words_[i]);
        longer = model_.FindOrAdd(context, words_[i]);
        model_[longer].log_prob = static_cast<float>(log_prob);
      }
      context = longer;
    }
    return context;
  }

  void Complain(std::string_view message) {
    if (options_.max_warnings >= 0 && num_reported_ >= options_.max_warnings) {
      ++num_unreported_;
      return;
    }
    ++num_reported_;
    Warn("{}: {}", lines_.Place(), message);
  }

  const LineReader& lines_;
  const ArpaOptions& options_;
  NgramModel& model_;
  std::vector<int64_t> counts_;
  std::vector<int> words_;
  int length_ = 0;
  bool ended_ = false;
  int64_t num_reported_ = 0;
  int64_t num_unreported_ = 0;
};

/// Returns the declared counts, and leaves `lines` at the line after them. Prose may quote the
/// format, so only a \data\ that real counts follow is taken for the start.
std::vector<int64_t> ReadHeader(LineReader& lines, const std::string& name) {
  std::vector<int64_t> counts;
  for (bool first = true, in_header = false; lines.Next(); first = false) {
    if (first) At(name, [&] { RefuseOtherFormats(lines.line()); });
    if (const auto count = ParseCount(lines.line(), counts.size() + 1); count && in_header) {
      counts.push_back(*count);
    } else if (!counts.empty()) {
      return counts;
    } else {
      in_header = lines.line() == "\\data\\";
    }
  }
  throw Error(
      "{} is not a whole ARPA file: it needs a line \\data\\, the counts and the n-grams. "
      "train-ngram-lm makes one from text.",
      name);
}

}  // namespace

void ArpaOptions::Register(Options& options) {
  options.Add("bos-symbol", &bos_symbol, "The word that begins a sentence in the ARPA file.");
  options.Add("eos-symbol", &eos_symbol, "The word that ends a sentence in the ARPA file.");
  options.Add("max-arpa-warnings", &max_warnings,
              "The most warnings to give about lines of the ARPA file; -1 gives all.");
}

NgramModel ReadArpa(const std::string& name, const ArpaOptions& options) {
  Input input(name);
  LineReader lines(input.stream(), input.name());
  lines.AllowAnyEncoding();
  const std::vector<int64_t> declared = ReadHeader(lines, input.name());
  NgramModel model = At(input.name(), [&] {
    return NgramModel(static_cast<int>(declared.size()), options.bos_symbol, options.eos_symbol);
  });

  SectionReader sections(lines, options, model);
  At(lines.Place(), [&] { sections.ReadLine(lines.line()); });
  lines.ForEach([&](std::string_view line) { sections.ReadLine(line); });
  if (!sections.ended()) {
    throw Error("{} is cut short: it has no line \\end\\. Copy or make it again.", input.name());
  }
  if (model.Find(NgramModel::kEmpty, NgramModel::kEnd) == NgramModel::kAbsent) {
    throw Error("{} has no unigram for {}, so no sentence could end. Add one.", input.name(),
                options.eos_symbol);
  }
  if (sections.num_unreported() > 0) {
    Warn("{}: {} warnings were not shown.", input.name(), sections.num_unreported());
  }
  // Recipes filter ARPA files with grep and leave the counts, so a difference is no error.
  for (size_t i = 0; i < declared.size(); ++i) {
    if (declared[i] == sections.counts()[i]) continue;
    Warn("{} declares {} {}-grams, but has {}.", input.name(), declared[i], i + 1,
         sections.counts()[i]);
  }
  return model;
}

}  // namespace ossicle

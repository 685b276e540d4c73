#include <string>
#include <vector>

#include "base/normalizer.h"
#include "base/tool.h"
#include "base/unicode.h"
#include "io/input.h"
#include "io/output.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Give each word of transcripts or language-model text one spelling.",
    .arguments = {"text", "text-out"},
    .example = "normalize-text --config=data/train/text.conf news.txt data/local/lm_text",
    .details =
        "Each line gives one line. Words are always put in Unicode's composed form, with single\n"
        "spaces between them and without invisible characters. Tags such as <UNK> stay as they "
        "are.",
};

struct ProgramOptions {
  NormalizerOptions normalizer;
  bool keyed = false;
  bool join_words = false;
  std::string write_config;

  void Register(Options& options) {
    normalizer.Register(options);
    options.Add("keyed", &keyed, "The first field of each line is an id, and stays as it is.");
    options.Add("join-words", &join_words,
                "Write Chinese, Japanese, Thai and the like without spaces, for people to read.");
    options.Add("write-config", &write_config,
                "A file for the settings, with the language that was found, for --config.");
  }

  /// A line's id, if it has one, and its text.
  std::pair<std::string_view, std::string_view> Split(std::string_view line) const {
    return keyed ? SplitFirstField(line) : std::pair(std::string_view(), line);
  }
};

/// As ForEachLine, but blank lines are given too.
template <typename Action>
void ForEveryLine(const std::string& name, Action&& action) {
  Input input(name);
  LineReader lines(input.stream(), input.name());
  int64_t given = 0;
  lines.ForEach([&](std::string_view line) {
    while (++given < lines.line_number()) action("");
    action(line);
  });
  while (given++ < lines.line_number()) action("");
}

void Normalize(const std::string& from, const std::string& to, ProgramOptions options) {
  // The language is known only after the last line, and a pipe cannot be read twice.
  std::vector<std::string> held;
  const bool finds_language =
      options.normalizer.language == NormalizerOptions::kAutoLanguage &&
      (options.normalizer.fold_case != NormalizerOptions::Case::kAsWritten ||
       !options.write_config.empty());
  if (finds_language) {
    LetterCensus census;
    ForEveryLine(from, [&](std::string_view line) {
      census.Add(options.Split(line).second);
      held.emplace_back(line);
    });
    options.normalizer.language = census.CasingLanguage();
  }

  const Normalizer normalizer(options.normalizer);
  Output output(to);
  const auto write = [&](std::string_view line) {
    const auto [key, text] = options.Split(line);
    const std::vector<std::string> words = normalizer.Words(text);
    output.stream() << key << (key.empty() || words.empty() ? "" : " ")
                    << (options.join_words ? JoinWords(words) : Join(words, " ")) << '\n';
  };
  if (!finds_language) ForEveryLine(from, write);
  for (const std::string& line : held) write(line);
  output.Commit();
  if (!options.write_config.empty()) WriteAll(options.write_config, options.normalizer.ToConfig());
}

int Main(int argc, char** argv) {
  ProgramOptions options;
  return Tool(kDoc).With(options).Run(
      argc, argv, [&](const Arguments& args) { Normalize(args[0], args[1], options); });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }

#include "score/error-report.h"

#include <algorithm>
#include <array>
#include <map>
#include <unordered_set>
#include <utility>

#include "score/columns.h"

namespace ossicle {
namespace {

const char* TokenName(Tokens tokens) { return tokens == Tokens::kWords ? "words" : "characters"; }

Cells Heading(Cells names, Tokens tokens) {
  names.insert(names.end(),
               {TokenName(tokens), "errors", "ins", "del", "sub", std::string(RateName(tokens))});
  return names;
}

Cells Row(Cells names, const ErrorCounts& counts) {
  const EditCounts& edits = counts.edits;
  for (const int64_t count :
       {counts.tokens, edits.errors(), edits.insertions, edits.deletions, edits.substitutions}) {
    names.push_back(std::to_string(count));
  }
  names.push_back(
      counts.tokens == 0 ? "-" : fmt::format("{:.2f}", Percent(edits.errors(), counts.tokens)));
  return names;
}

/// A table of the `limit` commonest entries, each after its count.
std::string Commonest(const Cells& heading, const std::map<Cells, int64_t>& counts, int limit) {
  std::vector<std::pair<Cells, int64_t>> entries(counts.begin(), counts.end());
  std::ranges::stable_sort(entries, {}, [](const auto& entry) { return -entry.second; });
  entries.resize(std::min<size_t>(entries.size(), limit));
  if (entries.empty()) return "";
  std::vector<Cells> rows = {heading};
  for (auto& [cells, count] : entries) {
    cells.insert(cells.begin(), std::to_string(count));
    rows.push_back(std::move(cells));
  }
  return Tabulate(rows, heading.size());
}

std::string BySpeaker(const ScoredSet& set) {
  std::map<std::string, std::pair<int64_t, ErrorCounts>> speakers;
  for (const ScoredUtterance& utterance : set.utterances) {
    auto& [num_utterances, sum] = speakers[utterance.speaker];
    sum += utterance.counts;
    ++num_utterances;
  }
  std::vector<Cells> rows = {Heading({"speaker", "utterances"}, set.tokens)};
  for (const auto& [speaker, totals] : speakers) {
    rows.push_back(Row({speaker, std::to_string(totals.first)}, totals.second));
  }
  return "# By speaker\n" + Tabulate(rows, 1) + '\n';
}

std::string Unknown(const ScoredSet& set, const std::vector<std::string>& vocabulary, int limit) {
  const std::unordered_set<std::string_view> known(vocabulary.begin(), vocabulary.end());
  std::map<Cells, int64_t> counts;
  int64_t unknown = 0;
  int64_t recognised = 0;  // A search with an open vocabulary can spell them.
  for (const ScoredUtterance& utterance : set.utterances) {
    for (const auto& [edit, ref, hyp] : utterance.aligned) {
      if (edit == Edit::kInsertion || known.contains(ref)) continue;
      ++counts[{ref}];
      ++unknown;
      if (edit == Edit::kCorrect) ++recognised;
    }
  }
  return fmt::format(
      "# Out of vocabulary\n%OOV {:.2f} [ {} / {}, {} different, {} recognised ]\n{}\n",
      Percent(unknown, set.total.tokens), unknown, set.total.tokens, counts.size(), recognised,
      Commonest({"count", "ref"}, counts, limit));
}

std::string Confusions(const ScoredSet& set, int limit) {
  const auto shown = [](const std::string& token) { return token.empty() ? "***" : token; };
  std::map<Cells, int64_t> counts;
  for (const ScoredUtterance& utterance : set.utterances) {
    for (const auto& [edit, ref, hyp] : utterance.aligned) {
      if (edit != Edit::kCorrect) ++counts[{shown(ref), shown(hyp)}];
    }
  }
  const std::string table = Commonest({"count", "ref", "hyp"}, counts, limit);
  return table.empty() ? "" : "# Confusions\n" + table + '\n';
}

std::string ShowErrors(const std::vector<AlignedToken>& aligned) {
  constexpr std::array<const char*, 4> kMarks = {"", "S", "I", "D"};  // In the order of Edit.
  std::vector<Cells> columns;
  columns.reserve(aligned.size());
  for (const auto& [edit, ref, hyp] : aligned) {
    columns.push_back({ref, hyp, kMarks[static_cast<int>(edit)]});
  }
  return ShowAligned({"ref:", "hyp:"}, columns);
}

std::string Worst(const ScoredSet& set, int limit) {
  std::vector<const ScoredUtterance*> worst;
  for (const ScoredUtterance& utterance : set.utterances) {
    if (utterance.counts.edits.errors() > 0) worst.push_back(&utterance);
  }
  std::ranges::stable_sort(worst, {}, [](const ScoredUtterance* utterance) {
    return std::pair(-utterance->counts.edits.errors(), utterance->counts.tokens);
  });
  worst.resize(std::min<size_t>(worst.size(), limit));
  if (worst.empty()) return "";
  std::string text = "# Most errors\n";
  for (const ScoredUtterance* utterance : worst) {
    text += fmt::format("{}: {} / {}\n{}", utterance->key, utterance->counts.edits.errors(),
                        utterance->counts.tokens, ShowErrors(utterance->aligned));
  }
  return text + '\n';
}

std::string ByUtterance(const ScoredSet& set) {
  const auto names = [&](const std::string& key, const std::string& speaker) {
    return set.has_speakers() ? Cells{key, speaker} : Cells{key};
  };
  std::vector<Cells> rows = {Heading(names("utterance", "speaker"), set.tokens)};
  for (const ScoredUtterance& utterance : set.utterances) {
    rows.push_back(Row(names(utterance.key, utterance.speaker), utterance.counts));
  }
  return "# By utterance\n" + Tabulate(rows, set.has_speakers() ? 2 : 1);
}

}  // namespace

void ErrorReportOptions::Register(Options& options) {
  options.Add("num-worst", &num_worst, "Utterances for the report to show aligned.");
  options.Add("num-confusions", &num_confusions,
              "Confusion pairs, and unknown words, for the report to list.");
}

void ErrorReportOptions::Check() const {
  RequireAtLeast("--num-worst", num_worst, 0);
  RequireAtLeast("--num-confusions", num_confusions, 0);
}

std::string FormatErrorReport(const ScoredSet& set,
                              const std::optional<std::vector<std::string>>& vocabulary,
                              const ErrorReportOptions& options) {
  return (set.has_speakers() ? BySpeaker(set) : "") +
         (vocabulary ? Unknown(set, *vocabulary, options.num_confusions) : "") +
         Confusions(set, options.num_confusions) + Worst(set, options.num_worst) + ByUtterance(set);
}

}  // namespace ossicle

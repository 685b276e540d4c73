#include "score/error-report.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "base/unicode.h"
#include "io/table-reader.h"

namespace ossicle {
namespace {

std::string Padding(std::string_view text, int width) {
  std::string spaces(width - DisplayWidth(text), ' ');
  return spaces;
}

/// Sets the first `num_names` columns flush left, and the others flush right.
std::string Tabulate(const std::vector<Words>& rows, size_t num_names) {
  std::vector<int> widths(rows.front().size());
  for (const Words& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], DisplayWidth(row[i]));
  }
  std::string text;
  for (const Words& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding = Padding(row[i], widths[i]);
      text += i < num_names ? row[i] + padding : padding + row[i];
      text += i + 1 < row.size() ? "  " : "\n";
    }
  }
  return text;
}

Words Heading(Words names, Tokens tokens) {
  names.insert(names.end(), {tokens == Tokens::kWords ? "words" : "characters", "errors", "ins",
                             "del", "sub", std::string(RateName(tokens))});
  return names;
}

/// The reference over the hypothesis, with a letter under each error, folded to fit a terminal.
std::string ShowAlignment(const std::vector<AlignedToken>& aligned) {
  constexpr int kLineWidth = 100;
  constexpr std::array<std::string_view, 4> kMarks = {"", "S", "I", "D"};  // In the order of Edit.
  const std::array<std::string, 3> margins = {"  ref:", "  hyp:", "      "};
  std::string text;
  std::array<std::string, 3> lines = margins;
  const auto flush = [&] {
    for (const std::string& line : std::exchange(lines, margins)) {
      text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
    }
  };
  for (const auto& [edit, ref, hyp] : aligned) {
    const int width = std::max({1, DisplayWidth(ref), DisplayWidth(hyp)});
    if (lines != margins && std::ssize(lines[2]) + 1 + width > kLineWidth) flush();
    const std::string gap(width, '*');
    const std::array<std::string_view, 3> cells = {ref.empty() ? gap : ref, hyp.empty() ? gap : hyp,
                                                   kMarks[static_cast<int>(edit)]};
    for (size_t i = 0; i < lines.size(); ++i) {
      lines[i] += fmt::format(" {}{}", cells[i], Padding(cells[i], width));
    }
  }
  flush();
  return text;
}

}  // namespace

void ErrorReportOptions::Register(Options& options) {
  options.Add("utt2spk", &utt2spk, "An rspecifier of each utterance's speaker, for the report.");
  options.Add("num-worst", &num_worst, "Utterances for the report to show aligned.");
}

ErrorReport::ErrorReport(const ErrorReportOptions& options) : options_(options) {
  RequireAtLeast("--num-worst", options.num_worst, 0);
  if (options.utt2spk.empty()) return;
  for (TableReader<std::string> reader(options.utt2spk); reader.Next();) {
    if (speakers_.try_emplace(reader.key(), reader.value()).first->second != reader.value()) {
      throw Error("{}: this utterance has a second speaker. Keep one.", reader.Place());
    }
  }
}

void ErrorReport::Add(const std::string& key, std::vector<AlignedToken> aligned) {
  const auto speaker = speakers_.find(key);
  if (speaker == speakers_.end() && !options_.utt2spk.empty()) {
    throw Error("{} has no speaker for {}. Use the utt2spk of the references' data directory.",
                options_.utt2spk, key);
  }
  const auto count = [&](Edit edit) {
    return std::ranges::count(aligned, edit, &AlignedToken::edit);
  };
  const Counts counts{
      .edits = {count(Edit::kInsertion), count(Edit::kDeletion), count(Edit::kSubstitution)},
      .tokens = std::ssize(aligned) - count(Edit::kInsertion)};
  utterances_.push_back(
      {key, speaker == speakers_.end() ? "" : speaker->second, std::move(aligned), counts});
}

std::string ErrorReport::Format(Tokens tokens) const {
  return (options_.utt2spk.empty() ? "" : BySpeaker(tokens)) + Worst() + ByUtterance(tokens);
}

Words ErrorReport::Row(Words names, const Counts& counts) {
  const EditCounts& edits = counts.edits;
  for (const int64_t count :
       {counts.tokens, edits.errors(), edits.insertions, edits.deletions, edits.substitutions}) {
    names.push_back(std::to_string(count));
  }
  names.push_back(
      counts.tokens == 0 ? "-" : fmt::format("{:.2f}", Percent(edits.errors(), counts.tokens)));
  return names;
}

std::string ErrorReport::BySpeaker(Tokens tokens) const {
  std::map<std::string, std::pair<int64_t, Counts>> speakers;
  for (const Utterance& utterance : utterances_) {
    auto& [num_utterances, sum] = speakers[utterance.speaker];
    sum.edits += utterance.counts.edits;
    sum.tokens += utterance.counts.tokens;
    ++num_utterances;
  }
  std::vector<Words> rows = {Heading({"speaker", "utterances"}, tokens)};
  for (const auto& [speaker, totals] : speakers) {
    rows.push_back(Row({speaker, std::to_string(totals.first)}, totals.second));
  }
  return "# By speaker\n" + Tabulate(rows, 1) + '\n';
}

std::string ErrorReport::Worst() const {
  std::vector<const Utterance*> worst;
  for (const Utterance& utterance : utterances_) {
    if (utterance.counts.edits.errors() > 0) worst.push_back(&utterance);
  }
  std::ranges::stable_sort(worst, {}, [](const Utterance* utterance) {
    return std::pair(-utterance->counts.edits.errors(), utterance->counts.tokens);
  });
  worst.resize(std::min<size_t>(worst.size(), options_.num_worst));
  if (worst.empty()) return "";
  std::string text = "# Most errors\n";
  for (const Utterance* utterance : worst) {
    text += fmt::format("{}: {} / {}\n{}", utterance->key, utterance->counts.edits.errors(),
                        utterance->counts.tokens, ShowAlignment(utterance->aligned));
  }
  return text + '\n';
}

std::string ErrorReport::ByUtterance(Tokens tokens) const {
  const size_t num_names = options_.utt2spk.empty() ? 1 : 2;
  const auto names = [&](const std::string& key, const std::string& speaker) {
    return num_names == 1 ? Words{key} : Words{key, speaker};
  };
  std::vector<Words> rows = {Heading(names("utterance", "speaker"), tokens)};
  for (const Utterance& utterance : utterances_) {
    rows.push_back(Row(names(utterance.key, utterance.speaker), utterance.counts));
  }
  return "# By utterance\n" + Tabulate(rows, num_names);
}

}  // namespace ossicle

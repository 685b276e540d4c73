#include "score/comparison.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/error.h"
#include "score/blocks.h"
#include "score/columns.h"

namespace ossicle {
namespace {

/// An utterance that the two systems recognised differently.
struct Change {
  const ScoredUtterance* a;
  const ScoredUtterance* b;

  int64_t added_errors() const { return b->counts.edits.errors() - a->counts.edits.errors(); }
};

struct Changes {
  std::vector<Change> better;
  std::vector<Change> worse;
  std::vector<Change> level;
};

Changes FindChanges(const ScoredSet& a, const ScoredSet& b) {
  Changes changes;
  for (size_t i = 0; i < a.utterances.size(); ++i) {
    const Change change{&a.utterances[i], &b.utterances[i]};
    if (change.added_errors() < 0) {
      changes.better.push_back(change);
    } else if (change.added_errors() > 0) {
      changes.worse.push_back(change);
    } else if (change.a->aligned != change.b->aligned) {
      changes.level.push_back(change);
    }
  }
  return changes;
}

/// Tests the difference, and adds a line about it to `text`.
PairedTest TestDifference(const ScoredSet& a, const ScoredSet& b, BlockKind kind,
                          std::string& text) {
  const std::vector<Block> baseline = Blocks(a, kind);
  std::vector<Block> differences = Blocks(b, kind);
  for (size_t i = 0; i < baseline.size(); ++i) differences[i].errors -= baseline[i].errors;
  const PairedTest test = PermutationTest(differences);
  text += fmt::format("  {}, {}\n", DescribeInterval(test.interval, baseline.size(), kind),
                      test.p_value < 0.001 ? "p < 0.001" : fmt::format("p = {:.3f}", test.p_value));
  return test;
}

/// Both hypotheses under their reference, with a mark where they differ.
std::string ShowChange(const Change& change) {
  std::span<const AlignedToken> a = change.a->aligned;
  std::span<const AlignedToken> b = change.b->aligned;
  const auto inserts = [](std::span<const AlignedToken> rest) {
    return !rest.empty() && rest.front().edit == Edit::kInsertion;
  };
  const auto take = [](std::span<const AlignedToken>& rest) {
    return std::exchange(rest, rest.subspan(1)).front().hyp;
  };
  std::vector<Cells> columns;
  while (!a.empty() || !b.empty()) {
    const bool has_ref = !inserts(a) && !inserts(b);
    const std::string ref = has_ref ? a.front().ref : "";
    const std::string first = has_ref || inserts(a) ? take(a) : "";
    const std::string second = has_ref || inserts(b) ? take(b) : "";
    columns.push_back({ref, first, second, first == second ? "" : "^"});
  }
  return fmt::format("{}: {} -> {} / {}\n{}", change.a->key, change.a->counts.edits.errors(),
                     change.b->counts.edits.errors(), change.a->counts.tokens,
                     ShowAligned({"ref:", "A:", "B:"}, columns));
}

std::string ShowLargest(std::string_view title, std::vector<Change> changes, int limit) {
  std::ranges::stable_sort(changes, {}, [](const Change& change) {
    return std::pair(-std::abs(change.added_errors()), change.a->counts.tokens);
  });
  if (limit >= 0) changes.resize(std::min<size_t>(changes.size(), limit));
  if (changes.empty()) return "";
  std::string text = fmt::format("# {}\n", title);
  for (const Change& change : changes) text += ShowChange(change);
  return text + '\n';
}

}  // namespace

std::string FormatComparison(const ScoredSet& a, const ScoredSet& b) {
  const Changes changes = FindChanges(a, b);
  std::string text = fmt::format(
      "A: {} {}\nB: {} {}\n"
      "Of {} utterances, B has fewer errors in {}, more in {}, and as many but others in {}.\n",
      a.RateLine(), DescribeInterval(a), b.RateLine(), DescribeInterval(b), a.utterances.size(),
      changes.better.size(), changes.worse.size(), changes.level.size());

  const int64_t baseline = a.total.edits.errors();
  const int64_t added = b.total.edits.errors() - baseline;
  text += fmt::format("B - A: {:+.2f} points", Percent(added, a.total.tokens));
  text +=
      baseline > 0 ? fmt::format(", or {:+.1f}% of A's errors\n", Percent(added, baseline)) : "\n";

  const bool by_utterance = TestDifference(a, b, BlockKind::kUtterances, text).significant();
  const bool by_speaker = IndependentBlocks(a) == BlockKind::kSpeakers &&
                          TestDifference(a, b, BlockKind::kSpeakers, text).significant();
  if (!by_utterance && !by_speaker) return text + "The difference is not significant.\n";
  text += fmt::format("B is significantly {} than A", added < 0 ? "better" : "worse");
  if (by_speaker) return text + ".\n";
  const bool shares_speakers =
      a.has_speakers() && Blocks(a, BlockKind::kSpeakers).size() < a.utterances.size();
  return text + (shares_speakers ? " for these speakers, but that is not shown for others.\n"
                                 : ", if the utterances are independent.\n");
}

std::string FormatChanges(const ScoredSet& a, const ScoredSet& b, int limit) {
  Changes changes = FindChanges(a, b);
  return ShowLargest("Better in B", std::move(changes.better), limit) +
         ShowLargest("Worse in B", std::move(changes.worse), limit);
}

}  // namespace ossicle

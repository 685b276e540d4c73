// Synthetic scores for prefix-search.sh, in place of a Mandarin network's.

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "base/random.h"
#include "base/text.h"
#include "base/tool.h"
#include "io/input.h"
#include "io/table-loop.h"
#include "lang/units.h"

namespace ossicle {
namespace {

constexpr ToolDoc kDoc{
    .summary = "Make up log-posteriors for Mandarin transcripts, with the confusions of a network.",
    .arguments = {"units", "lexicon", "training-text", "text-rspecifier", "scores-wspecifier"},
    .example = "mandarin-scores units.txt lexicon.txt.gz train.txt ark:test.txt ark:-",
    .details =
        "The lexicon gives characters an initial and a final with its tone, as \"q iao2\". The "
        "texts\n"
        "have spaces between characters; the training text gives their frequencies.",
};

struct Syllable {
  std::string initial;
  std::string final;
  char tone = 0;
};

/// A unit and its logit or probability.
using Rivals = std::vector<std::pair<int, double>>;

double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

/// Like a CTC network, it is sure of the blank except at a short spike for each character. There it
/// wavers among those that sound alike, favouring the common ones.
class PretendNetwork {
 public:
  PretendNetwork(const std::string& units, const std::string& lexicon, const std::string& text)
      : units_(NumberUnits(ReadUnits(units))), priors_(columns()), rivals_(columns()) {
    std::vector<int> counts(columns(), 1);
    ForEachLine(text, [&](std::string_view line) {
      for (const std::string_view character : SplitFields(line)) ++counts[Unit(character)];
    });
    for (int unit = 1; unit < columns(); ++unit) priors_[unit] = 0.5 * std::log(counts[unit]);
    FindRivals(ReadSyllables(lexicon));
    MakeBackgrounds();
  }

  Matrix Score(const Words& characters, int frames, Random random) const {
    constexpr double kBackgroundShare = 0.02;
    const Rivals none;
    std::vector<Rivals> heard;
    for (const std::string& character : characters) heard.push_back(Hear(Unit(character), random));

    // For each frame, the logit of there being a unit, and which it may be.
    std::vector<std::pair<double, const Rivals*>> plan(frames);
    for (auto& entry : plan) entry = {-8 + 2 * random.Gaussian(), &none};
    const double spacing = static_cast<double>(frames) / heard.size();
    for (size_t i = 0; i < heard.size(); ++i) {
      int frame = static_cast<int>((i + random.Uniform(0, 0.3)) * spacing);
      for (const double logit : {8.0, -2.0, -6.0}) {
        if (frame < frames) plan[frame++] = {logit + 2 * random.Gaussian(), &heard[i]};
      }
    }

    std::vector<float> values;
    values.reserve(static_cast<size_t>(frames) * columns());
    for (const auto& [logit, rivals] : plan) {
      const double not_blank = Sigmoid(logit);
      const auto background = backgrounds_.Row(random.Integer(0, backgrounds_.rows() - 1));
      values.insert(values.end(), background.begin(), background.end());
      const std::span<float> row = std::span(values).last(columns());
      Add(std::log(not_blank * (rivals->empty() ? 1 : kBackgroundShare)), row);
      row[0] = std::log(Sigmoid(-logit));
      for (const auto& [unit, probability] : *rivals) {
        const auto share = static_cast<float>(not_blank * (1 - kBackgroundShare) * probability);
        row[unit] = std::log(std::exp(row[unit]) + share);
      }
    }
    return {frames, columns(), std::move(values)};
  }

 private:
  int columns() const { return units_.size() + 1; }

  int Unit(std::string_view character) const {
    if (const std::optional<int> unit = units_.Find(character)) return *unit;
    throw Error("\"{}\" is not a unit.", character);
  }

  // In blocks of a fixed size, so that the compiler vectorises it.
  static void Add(float offset, std::span<float> row) {
    constexpr size_t kBlock = 16;
    for (; row.size() >= kBlock; row = row.subspan(kBlock)) {
      for (size_t i = 0; i < kBlock; ++i) row[i] += offset;
    }
    for (float& score : row) score += offset;
  }

  static Rivals Softmax(Rivals rivals) {
    double sum = 0;
    for (auto& [unit, value] : rivals) sum += value = std::exp(value);
    for (auto& [unit, value] : rivals) value /= sum;
    return rivals;
  }

  std::vector<Syllable> ReadSyllables(const std::string& lexicon) const {
    std::vector<Syllable> syllables(columns());
    ForEachLine(lexicon, [&](std::string_view line) {
      const std::vector<std::string_view> fields = SplitFields(line);
      const std::optional<int> unit = units_.Find(fields[0]);
      if (!unit || fields.size() != 3 || syllables[*unit].tone != 0) return;
      syllables[*unit] = {std::string(fields[1]),
                          std::string(fields[2].substr(0, fields[2].size() - 1)), fields[2].back()};
    });
    return syllables;
  }

  void FindRivals(const std::vector<Syllable>& syllables) {
    constexpr double kItself = 3;
    constexpr double kHomophone = 0;
    constexpr double kOtherTone = -2;
    constexpr double kHalfAlike = -5;
    for (int unit = 1; unit < columns(); ++unit) {
      const Syllable& own = syllables[unit];
      rivals_[unit].emplace_back(unit, kItself);
      for (int other = 1; other < columns() && own.tone != 0; ++other) {
        const bool same_initial = syllables[other].initial == own.initial;
        const bool same_final = syllables[other].final == own.final;
        if (other == unit || !(same_initial || same_final)) continue;
        const double alike = syllables[other].tone == own.tone ? kHomophone : kOtherTone;
        rivals_[unit].emplace_back(other, same_initial && same_final ? alike : kHalfAlike);
      }
    }
  }

  void MakeBackgrounds() {
    backgrounds_ = Matrix(64, columns());
    Random random(0);
    for (int row = 0; row < backgrounds_.rows(); ++row) {
      Rivals all;
      for (int unit = 1; unit < columns(); ++unit) all.emplace_back(unit, 0);
      for (const auto& [unit, probability] : Waver(all, random)) {
        backgrounds_(row, unit) = std::log(probability);
      }
    }
  }

  Rivals Waver(Rivals rivals, Random& random) const {
    for (auto& [unit, logit] : rivals) logit += priors_[unit] + 1.5 * random.Gaussian();
    return Softmax(std::move(rivals));
  }

  Rivals Hear(int unit, Random& random) const { return Waver(rivals_[unit], random); }

  SymbolTable units_;
  std::vector<double> priors_;
  std::vector<Rivals> rivals_;
  Matrix backgrounds_;
};

int Main(int argc, char** argv) {
  int frames = 300;
  return Tool(kDoc)
      .With("frames", &frames, "Frames in each utterance.")
      .Run(argc, argv, [&](const Arguments& args) {
        RequireAtLeast("--frames", frames, 1);
        const PretendNetwork network(args[0], args[1], args[2]);
        return MapTable<Words>(args[3], args[4], [&](const std::string& key, const Words& text) {
          return network.Score(text, frames, Random(1).For(key));
        });
      });
}

}  // namespace
}  // namespace ossicle

int main(int argc, char** argv) { return ossicle::Main(argc, argv); }

#include "score/resampling.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "base/random.h"

namespace ossicle {
namespace {

constexpr double kTail = 0.025;
constexpr double kNormalQuantile = 1.959963984540054;  // It leaves kTail above it.
constexpr double kInfinity = std::numeric_limits<double>::infinity();

void Add(const Block& block, Block& sum) {
  sum.errors += block.errors;
  sum.tokens += block.tokens;
}

double Rate(const Block& block) {
  return static_cast<double>(block.errors) / static_cast<double>(block.tokens);
}

/// Fewer for a large set, which would otherwise take seconds for an interval that is narrow anyway.
int NumDraws(size_t num_blocks, int most) {
  constexpr size_t kFewest = 1000;
  constexpr size_t kBlocksToVisit = 20'000'000;
  return static_cast<int>(std::clamp<size_t>(kBlocksToVisit / num_blocks, kFewest, most));
}

/// The value that `rank` others lie below.
double Ranked(std::vector<double>& values, int rank) {
  std::ranges::nth_element(values, values.begin() + rank);
  return values[rank];
}

/// The quantile of Student's t that leaves kTail above it, by Fisher's expansion. Its error is
/// under 0.004 from 5 degrees of freedom.
double StudentQuantile(double freedom) {
  constexpr double z = kNormalQuantile;
  constexpr double zz = z * z;
  constexpr double kFirst = (zz + 1) / 4;
  constexpr double kSecond = ((5 * zz + 16) * zz + 3) / 96;
  constexpr double kThird = (((3 * zz + 19) * zz + 17) * zz - 15) / 384;
  return z * (1 + (kFirst + (kSecond + kThird / freedom) / freedom) / freedom);
}

/// The share of replicates to leave out on each side. A few blocks understate their own spread, so
/// it is less than kTail by as much as Student's interval is wider than the normal one:
/// Hesterberg's expanded percentile interval (2015).
double ExpandedTail(double num_blocks) {
  const double spread = std::sqrt(num_blocks / (num_blocks - 1)) * StudentQuantile(num_blocks - 1);
  return std::erfc(spread / std::sqrt(2.0)) / 2;
}

/// Wilson's interval, which would hold if every token went wrong independently.
Interval BinomialInterval(const Block& total) {
  const double rate = Rate(total);
  if (rate >= 1) return {rate, rate};
  const double weight = kNormalQuantile * kNormalQuantile / static_cast<double>(total.tokens);
  const double centre = rate + weight / 2;
  const double radius = std::sqrt(weight * (rate * (1 - rate) + weight / 4));
  return {std::max(0.0, centre - radius) / (1 + weight), (centre + radius) / (1 + weight)};
}

/// The sums of all subsets of the blocks, or of a sample of them. The first is the empty one.
std::vector<Block> SubsetSums(std::span<const Block> blocks) {
  constexpr size_t kMaxEnumerated = 16;
  std::vector<Block> sums(1);
  if (blocks.size() <= kMaxEnumerated) {
    for (const Block& block : blocks) {
      const size_t half = sums.size();
      sums.resize(2 * half, block);
      for (size_t i = 0; i < half; ++i) Add(sums[i], sums[half + i]);
    }
    return sums;
  }
  Random random(/*seed=*/0);
  sums.resize(NumDraws(blocks.size(), 1 << kMaxEnumerated));
  for (Block& sum : std::span(sums).subspan(1)) {
    uint64_t bits = 0;
    for (size_t i = 0; i < blocks.size(); ++i, bits >>= 1) {
      if (i % 64 == 0) bits = random.Bits();
      const auto taken = static_cast<int64_t>(bits & 1);
      Add({taken * blocks[i].errors, taken * blocks[i].tokens}, sum);
    }
  }
  return sums;
}

}  // namespace

std::optional<Interval> BootstrapInterval(std::span<const Block> blocks) {
  constexpr int kReplicates = 10'000;
  const auto size = static_cast<int>(blocks.size());
  Block total;
  for (const Block& block : blocks) Add(block, total);
  if (size < kMinBlocks || total.tokens == 0) return std::nullopt;

  Random random(/*seed=*/0);
  const int num_replicates = NumDraws(size, kReplicates);
  std::vector<double> rates;
  while (std::ssize(rates) < num_replicates) {
    Block sum;
    for (int i = 0; i < size; ++i) Add(blocks[random.Integer(0, size - 1)], sum);
    if (sum.tokens > 0) rates.push_back(Rate(sum));
  }
  const auto outside = static_cast<int>(ExpandedTail(size) * num_replicates);
  // Blocks that are alike by chance, as when none has an error, must not pass for certainty.
  const Interval narrowest = BinomialInterval(total);
  return Interval{std::min(narrowest.low, Ranked(rates, outside)),
                  std::max(narrowest.high, Ranked(rates, num_replicates - 1 - outside))};
}

// Exchanging the systems in a subset of the blocks moves the total by twice that subset's sum. So
// the test of a difference d for each token need only count the subsets whose own rate is on each
// side of d, and the interval's ends are quantiles of those rates (Hartigan, 1969).
PairedTest PermutationTest(std::span<const Block> differences) {
  std::vector<double> lows;
  std::vector<double> highs;
  for (const Block& sum : SubsetSums(differences)) {
    const bool is_tied_with_all = sum.errors == 0 && sum.tokens == 0;
    const double rate = sum.tokens > 0 ? Rate(sum) : std::copysign(kInfinity, sum.errors);
    lows.push_back(is_tied_with_all ? -kInfinity : rate);
    highs.push_back(is_tied_with_all ? kInfinity : rate);
  }
  const auto size = static_cast<int>(lows.size());
  const auto as_extreme = std::min(std::ranges::count_if(lows, [](double x) { return x <= 0; }),
                                   std::ranges::count_if(highs, [](double x) { return x >= 0; }));
  PairedTest test;
  test.p_value = std::min(1.0, 2.0 * static_cast<double>(as_extreme) / size);
  if (std::ssize(differences) >= kMinBlocks) {
    const auto outside = static_cast<int>(kTail * size);
    test.interval = {Ranked(lows, outside), Ranked(highs, size - 1 - outside)};
  }
  return test;
}

}  // namespace ossicle

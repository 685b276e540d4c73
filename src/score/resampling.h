#pragma once

// How much an error rate, or a difference of two, owes to the choice of test set. The results
// depend only on the blocks and their order.

#include <cstdint>
#include <optional>
#include <span>

namespace ossicle {

/// A part of a test set whose errors are independent of the others': a speaker, or an utterance.
struct Block {
  int64_t errors = 0;  ///< or, for two systems, the second's less the first's
  int64_t tokens = 0;  ///< of the reference
};

/// With fewer, no outcome is as rare as 5%: the rarest, that all favour one system, has 2 / 2^n.
inline constexpr int kMinBlocks = 6;

/// A 95% confidence interval, in errors for each token.
struct Interval {
  double low = 0;
  double high = 0;
};

/// The interval of an error rate, by Bisani and Ney's bootstrap (2004). Nothing if there are fewer
/// than kMinBlocks.
std::optional<Interval> BootstrapInterval(std::span<const Block> blocks);

struct PairedTest {
  double p_value = 1;  ///< two-sided
  /// The differences that the test does not reject, so it holds 0 unless the result is significant.
  /// Nothing if there are fewer than kMinBlocks.
  std::optional<Interval> interval;

  bool significant() const { return p_value <= 0.05; }
};

/// The paired permutation test: how often exchanging the two systems within some of the blocks
/// gives as large a difference. It is exact for up to 16 blocks, and samples the exchanges beyond.
PairedTest PermutationTest(std::span<const Block> differences);

}  // namespace ossicle

#pragma once

#include <memory>
#include <string>

#include "base/options.h"
#include "prefix/prefix-search.h"

namespace ossicle {

struct PrefixDecoderOptions {
  PrefixSearchOptions search;
  PrefixLmOptions lm;

  /// Only the weights and --beam-size, so that a graph's options fit beside them.
  void Register(Options& options);
  void Check() const;
};

/// All that is constant in a prefix search with a language model. Threads may share it.
class PrefixDecoder {
 public:
  /// Reads an ARPA file. Throws an Error if it does not suit the units. `tokenizer` must outlive
  /// this object.
  PrefixDecoder(const std::string& arpa, const Tokenizer& tokenizer,
                const PrefixDecoderOptions& options);

  /// A TimedPrefixSearch, which this object must outlive.
  std::unique_ptr<Search> NewSearch() const;

 private:
  PrefixSearchOptions options_;
  std::unique_ptr<const PrefixLm> lm_;
};

}  // namespace ossicle

#include "prefix/prefix-decoder.h"

#include "base/log.h"
#include "lm/arpa.h"
#include "prefix/timed-prefix-search.h"

namespace ossicle {

void PrefixDecoderOptions::Register(Options& options) {
  options.Add("lm-weight", &search.lm_weight, "With --lm, the weight of its natural logarithms.");
  options.Add("insertion-bonus", &search.insertion_bonus, "With --lm, added for each word.");
  options.Add("unk-penalty", &lm.unk_penalty,
              "With --lm, taken from the log-probability of a word that it lacks.");
  options.Add("beam-size", &search.beam_size, "With --lm, the most prefixes to keep at a frame.");
}

void PrefixDecoderOptions::Check() const {
  search.Check();
  lm.Check();
}

PrefixDecoder::PrefixDecoder(const std::string& arpa, const Tokenizer& tokenizer,
                             const PrefixDecoderOptions& options)
    : options_(options.search) {
  options.Check();
  lm_ = MakePrefixLm(ReadArpa(arpa), arpa, tokenizer, options.lm);
  Log("searching with --lm-weight={} --unk-penalty={} --insertion-bonus={}.",
      options.search.lm_weight, options.lm.unk_penalty, options.search.insertion_bonus);
}

std::unique_ptr<Search> PrefixDecoder::NewSearch() const {
  return std::make_unique<TimedPrefixSearch>(*lm_, options_);
}

}  // namespace ossicle

#include "wfst/best-path-writer.h"

#include "base/log.h"
#include "wfst/search-failure.h"

namespace ossicle {

BestPathWriter::BestPathWriter(const std::string& words_wspecifier,
                               const std::string& alignments_wspecifier,
                               const std::string& symbol_table, bool allow_partial)
    : words_(words_wspecifier),
      alignments_(alignments_wspecifier),
      echo_(symbol_table),
      allow_partial_(allow_partial) {}

BestPathSearch::Keep BestPathWriter::needs() const {
  using enum BestPathSearch::Keep;
  return alignments_.is_open() ? kWordsAndAlignment : kWords;
}

void BestPathWriter::Write(const std::string& key, const BestPath& path) {
  if (!path.reached_final) ReportNoFinalState(key, allow_partial_, "its words are partial");
  words_.Write(key, path.words);
  alignments_.Write(key, path.alignment);
  echo_.Show(key, path.words);
  LogDetail("{}: log-likelihood {:.4f} over {} frames.", key, -path.cost, path.num_frames);
  cost_ += path.cost;
  num_frames_ += path.num_frames;
}

void BestPathWriter::Commit(double seconds) {
  words_.Commit();
  alignments_.Commit();
  Log("{} frames in {:.2f} s: {:.0f} frames a second. The log-likelihood is {:.4f} a frame.",
      num_frames_, seconds, num_frames_ / seconds, -cost_ / num_frames_);
}

}  // namespace ossicle

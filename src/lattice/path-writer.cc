#include "lattice/path-writer.h"

#include "base/log.h"
#include "lang/fragments.h"

namespace ossicle {

WordEcho::WordEcho(const std::string& symbol_table) {
  if (!symbol_table.empty()) symbols_ = ReadWords(symbol_table);
}

void WordEcho::Show(std::string heading, std::span<const int> words) const {
  if (!symbols_) return;
  for (const int word : words) {
    const std::string& symbol = symbols_->Symbol(word);
    const Fragment part = ParseFragment(symbol).value_or(Fragment{true, symbol});
    if (part.begins_word) heading += ' ';
    heading += part.text;
  }
  WriteLine(heading);
}

void PathWriter::Write(const std::string& key, const LatticePath& path) {
  const std::vector<int> words = path.Words();
  const std::vector<int> tokens = path.Tokens();
  const Costs costs = path.TotalCosts();
  words_.Write(key, words);
  alignments_.Write(key, tokens);
  echo_.Show(key, words);
  LogDetail("{}: graph cost {:.4f} and acoustic cost {:.4f} over {} frames.", key, costs.graph,
            costs.acoustic, tokens.size());
  costs_ = costs_ + costs;
  num_frames_ += std::ssize(tokens);
}

void PathWriter::Commit() {
  words_.Commit();
  alignments_.Commit();
  if (num_frames_ == 0) return;
  Log("a frame of the best paths has the graph cost {:.4f} and the unscaled acoustic cost {:.4f}.",
      costs_.graph / num_frames_, costs_.acoustic / num_frames_);
}

}  // namespace ossicle

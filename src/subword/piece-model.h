#pragma once

// SentencePiece's models (Kudo and Richardson, 2018). Only this library links to it.

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/options.h"

namespace sentencepiece {
class SentencePieceProcessor;
}

namespace ossicle {

struct PieceOptions {
  enum class Type { kBpe, kUnigram };

  int num_pieces = 500;
  Type type = Type::kBpe;

  void Register(Options& options);
};

/// Learns pieces from sentences of words with single spaces, which are taken as they are written,
/// and returns the bytes of a .model file. The same sentences give the same bytes. A small text may
/// give fewer pieces than were asked for. Throws an Error if those are too few for its letters.
std::string TrainPieceModel(std::span<const std::string> sentences, const PieceOptions& options);

class PieceModel {
 public:
  /// Takes the bytes of a .model file. Throws an Error if they are not.
  explicit PieceModel(std::string_view bytes);
  ~PieceModel();

  /// Those that can be part of a word, in the model's order: no control symbols, bytes or phrases.
  const std::vector<std::string>& pieces() const { return pieces_; }

  /// The word as SentencePiece spells it. Empty unless that is in pieces() and decodes to this same
  /// word, as it does not if the model lacks a letter or normalises one.
  std::vector<std::string> Spell(const std::string& word) const;

 private:
  bool IsPartOfWord(int id) const;

  std::unique_ptr<sentencepiece::SentencePieceProcessor> processor_;
  std::vector<std::string> pieces_;
};

}  // namespace ossicle

#include "subword/piece-model.h"

#include <sentencepiece_processor.h>
#include <sentencepiece_trainer.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/text.h"
#include "lang/pieces.h"

namespace ossicle {
namespace {

// Its type is not the same in all releases.
using Status = decltype(std::declval<sentencepiece::SentenceIterator>().status());

class Sentences final : public sentencepiece::SentenceIterator {
 public:
  explicit Sentences(std::span<const std::string> sentences) : left_(sentences) {}

  bool done() const override { return left_.empty(); }
  void Next() override { left_ = left_.subspan(1); }
  const std::string& value() const override { return left_.front(); }
  Status status() const override { return {}; }

 private:
  std::span<const std::string> left_;
};

void RequireRoomForLetters(std::span<const std::string> sentences, int num_pieces) {
  std::unordered_set<std::string> letters = {" "};  // It stands for kWordMark.
  for (const std::string& sentence : sentences) {
    for (std::string& letter : SplitCodePoints(sentence)) letters.insert(std::move(letter));
  }
  if (letters.size() == 1) throw Error("it has no words to learn pieces from.");
  // One piece is for unknown words, and one at least must be more than a letter.
  if (num_pieces < std::ssize(letters) + 2) {
    throw Error("--num-pieces={} leaves no room beside its {} letters. Give at least {}.",
                num_pieces, letters.size() - 1, letters.size() + 2);
  }
}

}  // namespace

void PieceOptions::Register(Options& options) {
  options.Add("num-pieces", &num_pieces, "Pieces to learn, counting the letters and <unk>.");
  options.AddChoice("piece-type", &type, {{"bpe", Type::kBpe}, {"unigram", Type::kUnigram}},
                    "Byte-pair encoding, or a unigram language model.");
}

std::string TrainPieceModel(std::span<const std::string> sentences, const PieceOptions& options) {
  RequireInRange("--num-pieces", options.num_pieces, 1, 1e6);
  RequireRoomForLetters(sentences, options.num_pieces);
  const std::unordered_map<std::string, std::string> settings = {
      {"model_type", options.type == PieceOptions::Type::kBpe ? "bpe" : "unigram"},
      {"vocab_size", std::to_string(options.num_pieces)},
      {"hard_vocab_limit", "false"},
      {"bos_id", "-1"},
      {"eos_id", "-1"},
      // Every transcript counts, and must decode to itself.
      {"max_sentence_length", std::to_string(1 << 30)},
      {"character_coverage", "1"},
      {"normalization_rule_name", "identity"},
      // The order of its sums would depend on the number.
      {"num_threads", "1"},
      {"minloglevel", "2"},
  };
  Sentences iterator(sentences);
  std::string bytes;
  const Status status = sentencepiece::SentencePieceTrainer::Train(settings, &iterator, &bytes);
  if (!status.ok()) throw Error("SentencePiece cannot learn from it: {}", status.ToString());
  return bytes;
}

PieceModel::PieceModel(std::string_view bytes)
    : processor_(std::make_unique<sentencepiece::SentencePieceProcessor>()) {
  if (!processor_->LoadFromSerializedProto({bytes.data(), bytes.size()}).ok()) {
    throw Error(
        "this is not a SentencePiece model, or it is damaged. Give the .model file that "
        "train-pieces or spm_train wrote, not the .vocab beside it.");
  }
  for (int id = 0; id < processor_->GetPieceSize(); ++id) {
    if (IsPartOfWord(id)) pieces_.push_back(processor_->IdToPiece(id));
  }
}

PieceModel::~PieceModel() = default;

std::vector<std::string> PieceModel::Spell(const std::string& word) const {
  std::vector<int> ids;
  if (word.find(kWordMark) != std::string::npos || !processor_->Encode(word, &ids).ok()) return {};
  std::vector<std::string> pieces;
  for (const int id : ids) {
    if (!IsPartOfWord(id)) return {};
    pieces.push_back(processor_->IdToPiece(id));
  }
  if (Join(pieces, "") != fmt::format("{}{}", kWordMark, word)) return {};
  return pieces;
}

bool PieceModel::IsPartOfWord(int id) const {
  if (processor_->IsUnknown(id) || processor_->IsControl(id) || processor_->IsUnused(id) ||
      processor_->IsByte(id)) {
    return false;
  }
  const std::string& piece = processor_->IdToPiece(id);
  const auto is_blank = [](unsigned char byte) { return byte <= ' '; };
  return piece.find(kWordMark, 1) == std::string::npos && std::ranges::none_of(piece, is_blank);
}

}  // namespace ossicle

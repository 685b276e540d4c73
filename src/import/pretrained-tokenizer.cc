#include "import/pretrained-tokenizer.h"

#include <algorithm>
#include <set>
#include <span>

#include "base/normalizer.h"
#include "base/text.h"
#include "base/unicode.h"

namespace ossicle {
namespace {

constexpr const char* kSpaceUnit = "<SPACE>";
constexpr const char* kWordMark = "\u2581";

JsonObject ReadOrEmpty(PretrainedFolder& folder, const std::string& file) {
  return folder.ReadJson(file).value_or(JsonObject(file));
}

JsonObject ReadVocabulary(PretrainedFolder& folder, const std::string& file) {
  if (std::optional<JsonObject> json = folder.ReadJson(file)) return *std::move(json);
  throw Error("it has no {}, which names its units. Save the model's processor in its folder too.",
              file);
}

std::string ListSome(const std::vector<std::string>& names) {
  constexpr size_t kMost = 8;
  std::vector<std::string> some;
  for (const std::string& name : std::span(names).first(std::min(names.size(), kMost))) {
    some.push_back(Excerpt(name));
  }
  return Join(some, ", ") +
         (names.size() > kMost ? fmt::format(" and {} more", names.size() - kMost) : "");
}

bool IsTag(const std::string& token) { return !token.empty() && TagLength(token) == token.size(); }

/// A list of units has one to a line, and its reader drops a byte-order mark. A vocabulary has that
/// mark if a transcript had.
bool CanNameUnit(const std::string& token) {
  return !SplitSymbols(token).empty() &&
         std::ranges::none_of(token, [](unsigned char c) { return c <= ' ' || c == 0x7F; });
}

std::string ToLowerCase(const std::string& token) {
  static const Normalizer kLower({.fold_case = NormalizerOptions::Case::kLower});
  const std::vector<std::string> words = kLower.Words(token);
  return words.size() == 1 ? words[0] : token;
}

}  // namespace

PretrainedTokenizer::PretrainedTokenizer(PretrainedFolder& folder, const std::string& default_class)
    : settings_(ReadOrEmpty(folder, "tokenizer_config.json")),
      special_tokens_("special_tokens_map.json") {
  settings_.RequireOff("auto_map");
  const std::string kind =
      settings_.Has("tokenizer_class") ? settings_.Text("tokenizer_class", "") : default_class;
  // transformers turns to the older files only if this key is missing.
  if (!settings_.Has("added_tokens_decoder")) {
    special_tokens_ = ReadOrEmpty(folder, special_tokens_.file_name());
  }
  if (kind == "Wav2Vec2CTCTokenizer" || kind == "Wav2Vec2Tokenizer") {
    ReadLetters(folder);
  } else if (kind == "ParakeetTokenizer" || kind == "ParakeetTokenizerFast") {
    ReadPieces(folder);
  } else {
    throw Error(
        "its tokenizer_class is \"{}\", but Ossicle implements only Wav2Vec2CTCTokenizer and "
        "ParakeetTokenizer.",
        Excerpt(kind));
  }
  if (language_.empty() && !folder.language().empty()) {
    throw Error("it has only one vocabulary, so no language can be chosen. Leave out \":{}\".",
                folder.language());
  }
  ReadAddedTokens(folder);
}

void PretrainedTokenizer::ReadLetters(PretrainedFolder& folder) {
  if (settings_.Text("replace_word_delimiter_char", " ") != " ") {
    settings_.Refuse("replace_word_delimiter_char", "Ossicle parts words only with a space.");
  }
  delimiter_ = SpecialToken("word_delimiter_token", "|");
  lower_case_ = settings_.Flag("do_lower_case", false);

  JsonObject vocabulary = ReadVocabulary(folder, "vocab.json");
  const std::vector<std::string> keys = vocabulary.Keys();
  if (!keys.empty() && vocabulary.IsObject(keys[0])) {
    language_ = folder.language().empty() ? settings_.Text("target_lang", "") : folder.language();
    if (!vocabulary.IsObject(language_)) {
      throw Error("{} Name one, as in {}:{}. vocab.json has {}.",
                  language_.empty() ? "it has several languages."
                                    : fmt::format("it has no language \"{}\".", Excerpt(language_)),
                  folder.place(), Excerpt(keys[0]), ListSome(keys));
    }
    vocabulary = vocabulary.Object(language_);
  }
  AddTokens(vocabulary);
}

void PretrainedTokenizer::ReadPieces(PretrainedFolder& folder) {
  const JsonObject tokenizer = ReadVocabulary(folder, "tokenizer.json");
  const JsonObject decoder = tokenizer.Object("decoder");
  if (decoder.Text("type", "") != "Metaspace") {
    decoder.Refuse("type", "Ossicle implements only Metaspace.");
  }
  if (decoder.Text("replacement", kWordMark) != kWordMark) {
    decoder.Refuse("replacement", "Ossicle takes only U+2581 for the start of a word.");
  }
  const JsonObject model = tokenizer.Object("model");
  if (model.Text("type", "BPE") != "BPE") model.Refuse("type", "Ossicle implements only BPE.");
  model.RequireOff("continuing_subword_prefix");
  model.RequireOff("end_of_word_suffix");
  AddTokens(model.Object("vocab"));
  if (model.Flag("byte_fallback", false) && model.Object("vocab").Has("<0x80>")) {
    model.Refuse("byte_fallback", "Ossicle cannot spell words from pieces that are bytes.");
  }
  for (const JsonObject& added : tokenizer.Objects("added_tokens")) {
    if (added.Has("id")) tokens_[added.Int("id", 0, 0, kMostTokens)] = added.Text("content", "");
  }
}

void PretrainedTokenizer::AddTokens(const JsonObject& ids) {
  for (const std::string& token : ids.Keys()) {
    const int id = ids.Int(token, 0, 0, kMostTokens);
    if (const auto [entry, is_new] = tokens_.emplace(id, token); !is_new) {
      ids.Refuse(token,
                 fmt::format("so is \"{}\". Give each token its own id.", Excerpt(entry->second)));
    }
    if (!IsTag(token)) vocabulary_end_ = std::max(vocabulary_end_, id + 1);
  }
}

/// They only fill gaps, since in another language's vocabulary their ids may be taken.
void PretrainedTokenizer::ReadAddedTokens(PretrainedFolder& folder) {
  std::set<std::string> known;
  for (const auto& [id, token] : tokens_) known.insert(token);
  const auto add = [&](int id, const std::string& token) {
    if (known.insert(token).second) tokens_.emplace(id, token);
  };
  if (settings_.Has("added_tokens_decoder")) {
    const JsonObject added = settings_.Object("added_tokens_decoder");
    for (const std::string& key : added.Keys()) {
      const std::optional<int> id = TryParse<int>(key);
      if (!id || *id < 0) added.Refuse(key, "its key must be a token's id.");
      add(*id, added.Object(key).Text("content", ""));
    }
  } else {
    const JsonObject added = ReadOrEmpty(folder, "added_tokens.json");
    for (const std::string& token : added.Keys()) add(added.Int(token, 0, 0, kMostTokens), token);
  }
}

std::string PretrainedTokenizer::SpecialToken(const std::string& key,
                                              const std::string& otherwise) const {
  const JsonObject& file = special_tokens_.Has(key) ? special_tokens_ : settings_;
  return file.IsObject(key) ? file.Object(key).Text("content", "") : file.Text(key, otherwise);
}

int PretrainedTokenizer::FindBlank(int outputs) const {
  const std::string padding = SpecialToken("pad_token", "<pad>");
  for (const auto& [id, token] : tokens_) {
    if (id < outputs && token == padding) return id;
  }
  return -1;
}

/// A head may be padded, or lack the special tokens, but more than that is another model's.
void PretrainedTokenizer::RequireFit(int outputs) const {
  const int64_t named = std::distance(tokens_.begin(), tokens_.lower_bound(outputs));
  if (vocabulary_end_ <= outputs && 2 * named > outputs) return;
  throw Error(
      "its tokenizer has {} tokens, which do not fit the {} outputs of its CTC head (vocab_size). "
      "Take both from the same model.",
      std::max<size_t>(tokens_.size(), vocabulary_end_), outputs);
}

std::vector<std::string> PretrainedTokenizer::Units(int outputs, int blank) const {
  RequireFit(outputs);
  const bool has_delimiter =
      !delimiter_.empty() && std::ranges::any_of(tokens_, [&](const auto& t) {
        return t.first < outputs && t.second == delimiter_;
      });
  std::vector<std::string> units;
  std::map<std::string, std::string> token_of_unit;
  for (int id = 0; id < outputs; ++id) {
    if (id == blank) continue;
    const auto found = tokens_.find(id);
    const std::string token = found != tokens_.end() ? found->second : "";
    std::string unit = lower_case_ ? ToLowerCase(token) : token;
    if (token == (has_delimiter ? delimiter_ : " ")) {
      unit = kSpaceUnit;
    } else if (token == " ") {
      unit = kWordMark;  // There is only one space unit, but this parts words too.
    } else if (!CanNameUnit(token)) {
      unit = fmt::format("<unused{}>", id);
    }
    if (const auto [other, is_new] = token_of_unit.emplace(unit, token); !is_new) {
      throw Error("its tokens \"{}\" and \"{}\" would both be the unit {}. {}",
                  Excerpt(other->second), Excerpt(token), Excerpt(unit),
                  lower_case_ ? "Set do_lower_case to false in tokenizer_config.json."
                              : "Rename one in its vocabulary.");
    }
    units.push_back(std::move(unit));
  }
  return units;
}

}  // namespace ossicle

#include "layers/layer-line.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace ossicle {
namespace {

constexpr int kMaxDim = 1 << 20;

int ParseInRange(std::string_view text, const std::string& key, int least, int most) {
  const int value = Parse<int>(text, key);
  if (value >= least && value <= most) return value;
  throw Error("{} must be from {} to {}, not {}.", key, least, most, value);
}

}  // namespace

LayerLine::LayerLine(std::string_view line) {
  const std::vector<std::string_view> fields = SplitFields(line);
  text_ = marker_ = fields.at(0);
  for (size_t i = 1; i < fields.size(); i += 2) {
    if (!fields[i].starts_with('<') || i + 1 == fields.size() || fields[i + 1].starts_with('<')) {
      throw Error("expected a <Key> and its value at \"{}\".", Excerpt(fields[i]));
    }
    if (!values_.emplace(fields[i], fields[i + 1]).second) {
      throw Error("{} is given twice.", fields[i]);
    }
    text_ += fmt::format(" {} {}", fields[i], fields[i + 1]);
  }
}

std::optional<std::string> LayerLine::Take(const std::string& key) {
  if (std::ranges::count(known_keys_, key) == 0) known_keys_.push_back(key);
  const auto entry = values_.find(key);
  return entry != values_.end() ? std::optional(entry->second) : std::nullopt;
}

int LayerLine::TakeDim(const std::string& key) {
  const std::optional<std::string> text = Take(key);
  if (!text) throw Error("{} needs {}.", marker_, key);
  return ParseInRange(*text, key, 1, kMaxDim);
}

int LayerLine::TakeCount(const std::string& key, int least, int most, int otherwise) {
  const std::optional<std::string> text = Take(key);
  return text ? ParseInRange(*text, key, least, most) : otherwise;
}

std::vector<int> LayerLine::TakeSizes(const std::string& key, int num_axes, int most,
                                      int otherwise) {
  const std::optional<std::string> text = Take(key);
  if (!text && otherwise == 0) throw Error("{} needs {}.", marker_, key);
  std::vector<int> sizes(num_axes, otherwise);
  if (!text) return sizes;
  const std::vector<std::string_view> pieces = Split(*text, 'x');
  if (pieces.size() != sizes.size()) {
    throw Error("{} must be {}, not \"{}\".", key,
                num_axes == 1 ? "one number" : "time by frequency, such as 3x5", Excerpt(*text));
  }
  for (int i = 0; i < num_axes; ++i) sizes[i] = ParseInRange(pieces[i], key, 1, most);
  return sizes;
}

float LayerLine::TakeNumber(const std::string& key, float otherwise) {
  const std::optional<std::string> text = Take(key);
  const float number = text ? Parse<float>(*text, key) : otherwise;
  if (!std::isfinite(number)) throw Error("{} must be finite.", key);
  return number;
}

bool LayerLine::TakeFlag(const std::string& key, bool otherwise) {
  const std::optional<std::string> text = Take(key);
  if (!text) return otherwise;
  if (*text == "true" || *text == "True" || *text == "T") return true;
  if (*text == "false" || *text == "False" || *text == "F") return false;
  throw Error("{} must be true or false, not \"{}\".", key, Excerpt(*text));
}

void LayerLine::RequireAllTaken() const {
  for (const auto& [key, value] : values_) {
    if (std::ranges::count(known_keys_, key) > 0) continue;
    throw Error("{} has no setting {}. It takes {}.", marker_, Excerpt(key),
                Join(known_keys_, " "));
  }
}

}  // namespace ossicle

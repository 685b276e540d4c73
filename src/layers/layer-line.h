#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ossicle {

/// One line of a topology: `<Marker> <Key> value <Key> value ...`. A layer takes the keys that it
/// knows, and any that is left over is a mistake.
class LayerLine {
 public:
  explicit LayerLine(std::string_view line);

  const std::string& marker() const { return marker_; }

  /// The line with single spaces.
  const std::string& text() const { return text_; }

  std::optional<std::string> Take(const std::string& key);

  /// A size, which must be given.
  int TakeDim(const std::string& key);
  int TakeCount(const std::string& key, int least, int most, int otherwise);

  /// One size for each axis, as in 11x41. With `otherwise` 0, they must be given.
  std::vector<int> TakeSizes(const std::string& key, int num_axes, int most, int otherwise = 0);
  float TakeNumber(const std::string& key, float otherwise);
  bool TakeFlag(const std::string& key, bool otherwise);

  void RequireAllTaken() const;

 private:
  std::string marker_;
  std::string text_;
  std::map<std::string, std::string> values_;
  std::vector<std::string> known_keys_;
};

}  // namespace ossicle

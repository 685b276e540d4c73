#pragma once

#include <cstdint>
#include <iosfwd>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ossicle {

/// The container of models and checkpoints: named sections of text or floats, under a format
/// version and a checksum. docs/formats.md gives the layout.
class Bundle {
 public:
  /// Refuses, by name, a file that is cut, damaged, of another kind or from a later version.
  static Bundle Read(const std::string& name);

  /// The same without the name. Of a file of another kind, only the start is read.
  static Bundle Read(std::istream& stream);

  /// The file has its name only once it is whole and on the disk.
  void Write(const std::string& name, bool binary) const;

  /// The same as a binary file's contents.
  static Bundle FromBytes(std::string_view bytes);
  std::string ToBytes() const;

  void AddText(std::string section, std::string text);
  void AddFloats(std::string section, std::vector<float> values);

  /// An absent section is empty.
  std::string_view Text(std::string_view section) const;
  std::span<const float> Floats(std::string_view section) const;

 private:
  struct Section {
    std::string name;
    std::string text;
    std::vector<float> values;
  };

  static Bundle Parse(std::string_view bytes);
  void Serialize(std::ostream& stream, bool binary) const;
  const Section* Find(std::string_view name) const;

  std::vector<Section> sections_;
};

/// CRC-32, continued from `so_far`.
uint32_t Checksum(std::span<const std::byte> bytes, uint32_t so_far = 0);

}  // namespace ossicle

#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "io/shared-array.h"

namespace ossicle {

class TemporaryFile;

/// The container of models and checkpoints, in format 2: named tensors of floats and named texts,
/// under a format version and a checksum. On disk it is a safetensors file, or the text form that
/// people edit. docs/formats.md gives both layouts. Copies share their tensors.
class ModelFile {
 public:
  static constexpr int kVersion = 2;

  struct Tensor {
    std::string name;
    std::vector<int64_t> shape;
    SharedFloats values;  ///< row-major
  };

  /// Takes either form, and refuses one that is cut, damaged or of a later version. The tensors of
  /// the binary form point into `bytes`. OpenModelFile, in import/, opens a file by its name.
  static ModelFile Parse(const SharedBytes& bytes);

  /// The file has its name only once it is whole and on the disk. No tensor is copied.
  void Write(const std::string& name, bool binary) const;

  /// Writes the binary form of these texts with tensors that are never all in memory. `shapes` have
  /// no values. `compute(i)` gives those of shapes[i], and they need last only until the next call.
  void WriteComputed(TemporaryFile& file, const std::vector<Tensor>& shapes,
                     const std::function<std::span<const float>(size_t)>& compute) const;

  /// The binary form, to send to another process.
  std::string ToBytes() const;
  static ModelFile FromBytes(std::string bytes);

  /// Each line of a text is made to end in a bare LF. An empty text or vector is left out.
  void AddText(const std::string& key, std::string_view text);
  void AddFloats(std::string name, SharedFloats values);

  /// Tensors are stored in the order in which they were added. A name may be used only once.
  void AddTensor(Tensor tensor);

  /// What is absent is empty, or null.
  std::string_view Text(const std::string& key) const;
  SharedFloats Floats(const std::string& name) const;
  const Tensor* FindTensor(const std::string& name) const;

  /// Whether a tensor that the file has is free of NaN and infinity.
  bool IsFinite(const std::string& name) const;

  const std::map<std::string, std::string>& texts() const { return texts_; }
  const std::vector<Tensor>& tensors() const { return tensors_; }

  /// XXH3 of the texts and tensors, in hexadecimal. Neither their order nor the form changes it.
  std::string Checksum() const { return Checksum(/*finite=*/nullptr); }

 private:
  /// Names the finite tensors too, if asked, so that a large file is read only once.
  std::string Checksum(std::set<std::string>* finite) const;

  std::map<std::string, std::string> texts_;
  std::vector<Tensor> tensors_;
  std::map<std::string, size_t> tensor_index_;
  std::set<std::string> known_finite_;
};

/// Throws an Error that gives the cure, unless a file states ModelFile::kVersion.
void RequireModelVersion(std::string_view stated);

}  // namespace ossicle

#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "import/pretrained-folder.h"
#include "io/safetensors.h"

namespace ossicle {

/// Tensors from the safetensors files of a folder, which are mapped and read only on demand. The
/// parts of a normalised weight are called weight_g and weight_v, whatever their file calls them.
class PretrainedTensors {
 public:
  /// Those of model.safetensors, or of the shards that its index lists. `has_head` decides only
  /// the advice on a pickle.
  static PretrainedTensors OfModel(PretrainedFolder& folder, bool has_head = true);

  /// Adds the tensors of one file. False if there is no such file.
  bool AddFile(PretrainedFolder& folder, const std::string& file);

  /// Adds the tensors of `other`, in the place of any that have the same names.
  void Overlay(const PretrainedTensors& other);

  /// Drops the tensors outside a module. If none is inside, the module was saved by itself, and all
  /// are put into it.
  void KeepModule(const std::string& module);

  std::vector<std::string> Names() const;

  /// Null if there is no such tensor.
  const std::vector<int64_t>* FindShape(const std::string& name) const;

  /// Throws an Error unless the tensor is there, with this shape and a type that Read takes.
  void Require(const std::string& name, const std::vector<int64_t>& shape) const;

  /// Widens a tensor to fp32. Its pages do not stay in this process's memory.
  void Read(const std::string& name, std::span<float> values) const;

  /// Throws an Error if a file has changed since it was opened.
  void RequireIntact() const;

  /// Of the first file.
  const std::string& path() const { return path_; }

 private:
  struct Entry {
    Safetensors::Tensor tensor;
    std::string file;
  };

  std::map<std::string, Entry> entries_;
  std::vector<SharedBytes> files_;
  std::string path_;
};

/// As Excerpt, but an ordinary name is not shortened.
std::string QuoteTensorName(const std::string& name);

/// Why a pickle is refused, and how to convert the model `source`, as transformers names it.
std::string PickleAdvice(const std::string& source, bool has_head = true);

/// Whether a file that begins so is one of PyTorch's: a pickle, or a zip archive that holds one.
bool MayBePickle(std::string_view start);

}  // namespace ossicle

#pragma once

// The descriptors of cuDNN's backend API, as its stand-in keeps them.

#include <cudnn.h>

#include <cstddef>
#include <cstring>
#include <map>
#include <vector>

namespace cudasim {

/// Thrown inside a call of cuDNN, to become its status.
struct CudnnRefusal {
  cudnnStatus_t status;
};

/// A broken rule, which is also reported on standard error.
void RequireRule(bool holds, const char* rule);

class CudnnDescriptor {
 public:
  static CudnnDescriptor* Create(cudnnBackendDescriptorType_t type);
  static void Destroy(cudnnBackendDescriptor_t handle);

  /// Ends the program if `handle` was destroyed, or never made.
  static CudnnDescriptor& At(cudnnBackendDescriptor_t handle);

  /// At, for one that must be finalized and of that type.
  static const CudnnDescriptor& Finalized(cudnnBackendDescriptor_t handle,
                                          cudnnBackendDescriptorType_t type);

  void Set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, int64_t count,
           const void* values);

  void Link(cudnnBackendAttributeName_t name, cudnnBackendDescriptor_t other) {
    Set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, static_cast<const void*>(&other));
  }

  /// Checks only that the required attributes are set. No more can be afterwards.
  void Finalize();

  /// Empty if it is not set.
  template <typename T>
  std::vector<T> Values(cudnnBackendAttributeName_t name) const {
    const auto found = attributes_.find(name);
    if (found == attributes_.end()) return {};
    std::vector<T> values(found->second.size() / sizeof(T));
    std::memcpy(static_cast<void*>(values.data()), found->second.data(), found->second.size());
    return values;
  }

  template <typename T>
  T Value(cudnnBackendAttributeName_t name) const {
    const std::vector<T> values = Values<T>(name);
    RequireRule(values.size() == 1, "an attribute needs exactly one value");
    return values.front();
  }

  const CudnnDescriptor& Linked(cudnnBackendAttributeName_t name) const {
    return At(Value<cudnnBackendDescriptor_t>(name));
  }

  bool Has(cudnnBackendAttributeName_t name) const { return attributes_.contains(name); }
  cudnnBackendDescriptorType_t type() const { return type_; }

 private:
  explicit CudnnDescriptor(cudnnBackendDescriptorType_t type) : type_(type) {}

  cudnnBackendDescriptorType_t type_;
  bool is_finalized_ = false;
  std::map<cudnnBackendAttributeName_t, std::vector<std::byte>> attributes_;
};

}  // namespace cudasim

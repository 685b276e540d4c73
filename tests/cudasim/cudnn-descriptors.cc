#include "cudasim/cudnn-descriptors.h"

#include <algorithm>
#include <memory>
#include <mutex>

#include "cudasim/fault.h"

namespace cudasim {
namespace {

struct Attribute {
  cudnnBackendDescriptorType_t owner;
  cudnnBackendAttributeName_t name;
  cudnnBackendAttributeType_t type;
  bool is_required;
  cudnnBackendDescriptorType_t linked = {};  ///< if `type` is a descriptor
};

constexpr auto kTensor = CUDNN_BACKEND_TENSOR_DESCRIPTOR;
constexpr auto kSdpa = CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR;
constexpr auto kGraph = CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR;
constexpr auto kHeuristics = CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR;
constexpr auto kEngine = CUDNN_BACKEND_ENGINE_DESCRIPTOR;
constexpr auto kConfig = CUDNN_BACKEND_ENGINECFG_DESCRIPTOR;
constexpr auto kPlan = CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR;
constexpr auto kPack = CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR;
constexpr auto kLink = CUDNN_TYPE_BACKEND_DESCRIPTOR;

constexpr Attribute kAttributes[] = {
    {kTensor, CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, true},
    {kTensor, CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, true},
    {kTensor, CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, true},
    {kTensor, CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, true},
    {kTensor, CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, true},
    {kTensor, CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN, false},
    {kTensor, CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC, kLink, false, kTensor},
    {kSdpa, CUDNN_ATTR_OPERATION_SDPA_FWD_QDESC, kLink, true, kTensor},
    {kSdpa, CUDNN_ATTR_OPERATION_SDPA_FWD_KDESC, kLink, true, kTensor},
    {kSdpa, CUDNN_ATTR_OPERATION_SDPA_FWD_VDESC, kLink, true, kTensor},
    {kSdpa, CUDNN_ATTR_OPERATION_SDPA_FWD_ODESC, kLink, true, kTensor},
    {kSdpa, CUDNN_ATTR_OPERATION_SDPA_FWD_SCALEDESC, kLink, false, kTensor},
    {kSdpa, CUDNN_ATTR_OPERATION_SDPA_FWD_SEQ_LEN_QDESC, kLink, false, kTensor},
    {kSdpa, CUDNN_ATTR_OPERATION_SDPA_FWD_SEQ_LEN_KVDESC, kLink, false, kTensor},
    {kGraph, CUDNN_ATTR_OPERATIONGRAPH_OPS, kLink, true, kSdpa},
    {kGraph, CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, true},
    {kHeuristics, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, kLink, true, kGraph},
    {kHeuristics, CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, true},
    {kEngine, CUDNN_ATTR_ENGINE_OPERATION_GRAPH, kLink, true, kGraph},
    {kEngine, CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64, true},
    {kConfig, CUDNN_ATTR_ENGINECFG_ENGINE, kLink, true, kEngine},
    {kPlan, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, kLink, true, kConfig},
    {kPlan, CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, true},
    {kPack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, true},
    {kPack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, true},
    {kPack, CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, false},
};

size_t SizeOf(cudnnBackendAttributeType_t type) {
  if (type == CUDNN_TYPE_BOOLEAN) return sizeof(bool);
  return type == CUDNN_TYPE_DATA_TYPE || type == CUDNN_TYPE_HEUR_MODE ? sizeof(int)
                                                                      : sizeof(int64_t);
}

std::mutex mutex;
// Never destroyed, since static objects may own descriptors.
auto& living = *new std::map<const void*, std::unique_ptr<CudnnDescriptor>>;

}  // namespace

void RequireRule(bool holds, const char* rule) {
  if (holds) return;
  Complain(fmt::format("cuDNN: {}", rule));
  throw CudnnRefusal{CUDNN_STATUS_BAD_PARAM};
}

CudnnDescriptor* CudnnDescriptor::Create(cudnnBackendDescriptorType_t type) {
  if (std::ranges::count(kAttributes, type, &Attribute::owner) == 0) {
    Fault("cuDNN's descriptor {} is not simulated", static_cast<int>(type));
  }
  auto* descriptor = new CudnnDescriptor(type);
  const std::lock_guard lock(mutex);
  living[descriptor].reset(descriptor);
  return descriptor;
}

void CudnnDescriptor::Destroy(cudnnBackendDescriptor_t handle) {
  const CudnnDescriptor& descriptor = At(handle);
  const std::lock_guard lock(mutex);
  living.erase(&descriptor);
}

CudnnDescriptor& CudnnDescriptor::At(cudnnBackendDescriptor_t handle) {
  const std::lock_guard lock(mutex);
  const auto found = living.find(handle);
  if (found == living.end()) Fault("a descriptor of cuDNN was destroyed, or never created");
  return *found->second;
}

const CudnnDescriptor& CudnnDescriptor::Finalized(cudnnBackendDescriptor_t handle,
                                                  cudnnBackendDescriptorType_t type) {
  const CudnnDescriptor& descriptor = At(handle);
  RequireRule(descriptor.type_ == type, "a descriptor is of the wrong type");
  RequireRule(descriptor.is_finalized_, "a descriptor must be finalized before it is used");
  return descriptor;
}

void CudnnDescriptor::Set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                          int64_t count, const void* values) {
  const Attribute* attribute = std::ranges::find(kAttributes, name, &Attribute::name);
  if (attribute == std::end(kAttributes)) {
    Fault("cuDNN's attribute {} is not simulated", static_cast<int>(name));
  }
  RequireRule(!is_finalized_, "a finalized descriptor cannot change");
  RequireRule(attribute->owner == type_, "an attribute belongs to another kind of descriptor");
  RequireRule(attribute->type == type && count > 0, "an attribute has the wrong type, or no value");
  const auto* bytes = static_cast<const std::byte*>(values);
  attributes_[name].assign(bytes, bytes + count * SizeOf(type));
  if (type == kLink) Finalized(Value<cudnnBackendDescriptor_t>(name), attribute->linked);
}

void CudnnDescriptor::Finalize() {
  for (const Attribute& attribute : kAttributes) {
    RequireRule(attribute.owner != type_ || !attribute.is_required || Has(attribute.name),
                "a required attribute is not set");
  }
  is_finalized_ = true;
}

}  // namespace cudasim

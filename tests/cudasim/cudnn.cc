// cuDNN's backend API, for a graph of one scaled dot-product attention on ragged tensors. The rules
// are those of its support matrix for 9.18.1.

#include <cudnn.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <span>
#include <string>

#include "cudasim/cudnn-descriptors.h"
#include "cudasim/fault.h"
#include "cudasim/narrow-floats.h"
#include "cudasim/simulator.h"

// cuDNN's header names this type and leaves it undefined.
struct cudnnContext {  // NOLINT(readability-identifier-naming)
  int device;
  cudaStream_t stream = nullptr;
};

namespace cudasim {
namespace {

/// The heuristics offer these in order, so a caller must pass over the first two.
enum Engine : int64_t { kNondeterministic, kFailsToCompile, kSound, kNumEngines };

constexpr int64_t kWorkspaceBytes = 4096;
constexpr int64_t kKeysPerTile = 128;

struct Tensor {
  explicit Tensor(const CudnnDescriptor& descriptor)
      : id(descriptor.Value<int64_t>(CUDNN_ATTR_TENSOR_UNIQUE_ID)),
        type(descriptor.Value<cudnnDataType_t>(CUDNN_ATTR_TENSOR_DATA_TYPE)),
        sizes(descriptor.Values<int64_t>(CUDNN_ATTR_TENSOR_DIMENSIONS)),
        strides(descriptor.Values<int64_t>(CUDNN_ATTR_TENSOR_STRIDES)),
        alignment(descriptor.Value<int64_t>(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT)),
        is_by_value(descriptor.Has(CUDNN_ATTR_TENSOR_IS_BY_VALUE) &&
                    descriptor.Value<char>(CUDNN_ATTR_TENSOR_IS_BY_VALUE) != 0) {
    RequireRule(sizes.size() == 4 && strides.size() == 4, "attention's tensors have 4 dimensions");
    RequireRule(std::ranges::min(sizes) > 0 && alignment > 0, "sizes and alignments are positive");
  }

  bool IsColumn(cudnnDataType_t wanted, int64_t rows) const {
    return type == wanted && sizes == std::vector<int64_t>{rows, 1, 1, 1} && strides[0] == 1;
  }

  int64_t id;
  cudnnDataType_t type;
  std::vector<int64_t> sizes;
  std::vector<int64_t> strides;
  int64_t alignment;
  bool is_by_value;
};

/// [utterances, heads, frames, head_dim], where the offsets replace the first stride.
struct RaggedTensor : Tensor {
  explicit RaggedTensor(const CudnnDescriptor& descriptor)
      : Tensor(descriptor), offsets(descriptor.Linked(CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC)) {
    RequireRule(offsets.IsColumn(CUDNN_DATA_INT32, sizes[0] + 1), "offsets are [B + 1, 1, 1, 1]");
    RequireRule(strides[3] == 1, "a head's elements are contiguous");
  }

  Tensor offsets;
};

struct Sdpa {
  explicit Sdpa(const CudnnDescriptor& operation)
      : q(operation.Linked(CUDNN_ATTR_OPERATION_SDPA_FWD_QDESC)),
        k(operation.Linked(CUDNN_ATTR_OPERATION_SDPA_FWD_KDESC)),
        v(operation.Linked(CUDNN_ATTR_OPERATION_SDPA_FWD_VDESC)),
        o(operation.Linked(CUDNN_ATTR_OPERATION_SDPA_FWD_ODESC)),
        scale(operation.Linked(CUDNN_ATTR_OPERATION_SDPA_FWD_SCALEDESC)),
        query_lengths(operation.Linked(CUDNN_ATTR_OPERATION_SDPA_FWD_SEQ_LEN_QDESC)),
        key_lengths(operation.Linked(CUDNN_ATTR_OPERATION_SDPA_FWD_SEQ_LEN_KVDESC)) {
    for (const RaggedTensor* other : {&k, &v, &o}) {
      RequireRule(other->sizes == q.sizes && other->type == q.type, "Q, K, V and O must agree");
    }
    RequireRule(scale.IsColumn(CUDNN_DATA_FLOAT, 1), "the scale is one float");
    RequireRule(query_lengths.IsColumn(CUDNN_DATA_INT32, q.sizes[0]) &&
                    key_lengths.IsColumn(CUDNN_DATA_INT32, q.sizes[0]),
                "lengths are [B, 1, 1, 1]");
  }

  bool IsSupportedOn(const Card& card) const {
    const auto is_aligned = [](const Tensor& tensor) {
      return tensor.alignment % 16 == 0 && tensor.strides[1] % 8 == 0 && tensor.strides[2] % 8 == 0;
    };
    return card.major >= 8 && (q.type == CUDNN_DATA_HALF || q.type == CUDNN_DATA_BFLOAT16) &&
           q.sizes[3] % 8 == 0 && q.sizes[3] <= 256 && is_aligned(q) && is_aligned(k) &&
           is_aligned(v) && is_aligned(o);
  }

  RaggedTensor q, k, v, o;
  Tensor scale, query_lengths, key_lengths;
};

/// An operation with the addresses of its tensors.
class SdpaCall {
 public:
  SdpaCall(Sdpa sdpa, const CudnnDescriptor& pack) : sdpa_(std::move(sdpa)) {
    const auto ids = pack.Values<int64_t>(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
    const auto pointers = pack.Values<void*>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS);
    RequireRule(ids.size() == pointers.size(), "each id of a variant pack needs a pointer");
    for (size_t i = 0; i < ids.size(); ++i) {
      RequireRule(pointers_.emplace(ids[i], pointers[i]).second, "a variant pack repeats an id");
    }
    for (const RaggedTensor* tensor : {&sdpa_.q, &sdpa_.k, &sdpa_.v, &sdpa_.o}) {
      RequireAddress(*tensor);
      RequireAddress(tensor->offsets);
    }
    for (const Tensor* tensor : {&sdpa_.scale, &sdpa_.query_lengths, &sdpa_.key_lengths}) {
      RequireAddress(*tensor);
    }
    if (sdpa_.scale.is_by_value) scale_ = *Data<float>(sdpa_.scale);
  }

  void Run(const Memory& memory, int device) const {
    const int64_t count = sdpa_.q.sizes[0];
    for (const Tensor* table : {&sdpa_.query_lengths, &sdpa_.key_lengths, &sdpa_.q.offsets}) {
      memory.Require(device, Data<int>(*table), table->sizes[0] * sizeof(int), "a table of cuDNN");
    }
    for (int64_t b = 0; b < count; ++b) {
      const int queries = Data<int>(sdpa_.query_lengths)[b];
      const int keys = Data<int>(sdpa_.key_lengths)[b];
      RequireFrames(memory, device, sdpa_.q, b, queries);
      RequireFrames(memory, device, sdpa_.k, b, keys);
      RequireFrames(memory, device, sdpa_.v, b, keys);
      RequireFrames(memory, device, sdpa_.o, b, queries);
      for (int64_t head = 0; head < sdpa_.q.sizes[1]; ++head) Attend(b, head, queries, keys);
    }
  }

  void Count(Work& work) const {
    const auto width = static_cast<double>(sdpa_.q.sizes[1] * sdpa_.q.sizes[3]);
    for (int64_t b = 0; b < sdpa_.q.sizes[0]; ++b) {
      const double queries = Data<int>(sdpa_.query_lengths)[b];
      const double keys = Data<int>(sdpa_.key_lengths)[b];
      work.bytes += 2 * (queries + keys) * width * sizeof(uint16_t);
      work.arithmetic[kTensorCores16] += 4 * queries * keys * width;
    }
  }

 private:
  template <typename T>
  T* Data(const Tensor& tensor) const {
    return static_cast<T*>(pointers_.at(tensor.id));
  }

  void RequireAddress(const Tensor& tensor) const {
    RequireRule(pointers_.contains(tensor.id), "a tensor is not in the variant pack");
    // cuDNN does not check this, and gives wrong results.
    if (reinterpret_cast<uintptr_t>(Data<void>(tensor)) % tensor.alignment != 0) {
      Fault("cuDNN's tensor {} lacks the alignment that it declares", tensor.id);
    }
  }

  uint16_t* Frame(const RaggedTensor& tensor, int64_t b, int64_t head, int64_t frame) const {
    return Data<uint16_t>(tensor) + Data<int>(tensor.offsets)[b] + head * tensor.strides[1] +
           frame * tensor.strides[2];
  }

  void RequireFrames(const Memory& memory, int device, const RaggedTensor& tensor, int64_t b,
                     int frames) const {
    const int64_t size = frames * tensor.strides[2];
    const int* offsets = Data<int>(tensor.offsets) + b;
    if (frames < 0 || frames > tensor.sizes[2] || offsets[0] + size > offsets[1]) {
      Fault("an utterance of {} frames exceeds what cuDNN was told", frames);
    }
    if (frames == 0) {
      if (cudnnGetVersion() < 92500) Fault("cuDNN supports empty utterances only from 9.25 on");
      return;
    }
    memory.Require(device, Frame(tensor, b, 0, 0), size * sizeof(uint16_t), "a tensor of cuDNN");
  }

  /// [frames, head_dim]
  std::vector<float> Read(const RaggedTensor& tensor, int64_t b, int64_t head,
                          int64_t frames) const {
    std::vector<float> values;
    for (int64_t frame = 0; frame < frames; ++frame) {
      for (const uint16_t bits : std::span(Frame(tensor, b, head, frame), tensor.sizes[3])) {
        values.push_back(tensor.type == CUDNN_DATA_HALF ? HalfValues()[bits] : Bf16Value(bits));
      }
    }
    return values;
  }

  void Attend(int64_t b, int64_t head, int queries, int keys) const {
    const int64_t dim = sdpa_.q.sizes[3];
    // Rows past the last utterance are masked, but still multiplied.
    const int* offsets = Data<int>(sdpa_.v.offsets);
    const bool is_last = offsets[b + 1] == offsets[sdpa_.v.sizes[0]];
    const int64_t rows = is_last ? (keys + kKeysPerTile - 1) / kKeysPerTile * kKeysPerTile : keys;
    const std::vector<float> q = Read(sdpa_.q, b, head, queries);
    const std::vector<float> k = Read(sdpa_.k, b, head, keys);
    const std::vector<float> v = Read(sdpa_.v, b, head, rows);
    const double scale = sdpa_.scale.is_by_value ? scale_ : *Data<float>(sdpa_.scale);
    std::vector<double> weights(rows);
    for (int i = 0; i < queries; ++i) {
      std::ranges::fill(weights, -INFINITY);
      for (int j = 0; j < keys; ++j) {
        weights[j] = scale * std::inner_product(&q[i * dim], &q[i * dim] + dim, &k[j * dim], 0.0);
      }
      const double largest = keys > 0 ? std::ranges::max(weights) : 0;
      double total = 0;
      for (double& weight : weights) total += weight = std::exp(weight - largest);
      uint16_t* output = Frame(sdpa_.o, b, head, i);
      for (int64_t col = 0; col < dim; ++col) {
        double sum = 0;
        for (int64_t j = 0; j < rows; ++j) sum += weights[j] * v[j * dim + col];
        const auto mean = static_cast<float>(sum / total);
        output[col] = sdpa_.o.type == CUDNN_DATA_HALF
                          ? __half_raw(__float2half_rn(mean)).x
                          : __nv_bfloat16_raw(__float2bfloat16_rn(mean)).x;
      }
    }
  }

  Sdpa sdpa_;
  std::map<int64_t, void*> pointers_;
  float scale_ = 0;
};

Sdpa OperationOf(const CudnnDescriptor& graph) {
  return Sdpa(graph.Linked(CUDNN_ATTR_OPERATIONGRAPH_OPS));
}

const CudnnDescriptor& EngineOf(const CudnnDescriptor& plan) {
  return plan.Linked(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG).Linked(CUDNN_ATTR_ENGINECFG_ENGINE);
}

int64_t IndexOf(const CudnnDescriptor& engine) {
  return engine.Value<int64_t>(CUDNN_ATTR_ENGINE_GLOBAL_INDEX);
}

void SetEngine(CudnnDescriptor& engine, cudnnBackendDescriptor_t graph, int64_t index) {
  engine.Link(CUDNN_ATTR_ENGINE_OPERATION_GRAPH, graph);
  engine.Set(CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64, 1, &index);
  engine.Finalize();
}

/// Fills configurations that the caller has created, and returns the number that there are.
int64_t OfferEngines(const CudnnDescriptor& heuristics,
                     std::span<cudnnBackendDescriptor_t> configs) {
  auto* graph = heuristics.Value<cudnnBackendDescriptor_t>(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH);
  const CudnnDescriptor& operations = CudnnDescriptor::At(graph);
  const int device = operations.Value<cudnnHandle_t>(CUDNN_ATTR_OPERATIONGRAPH_HANDLE)->device;
  if (!OperationOf(operations).IsSupportedOn(Access()->GpuAt(device).card)) return 0;
  for (int64_t i = 0; i < std::min<int64_t>(kNumEngines, std::ssize(configs)); ++i) {
    CudnnDescriptor* engine = CudnnDescriptor::Create(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    SetEngine(*engine, graph, i);
    CudnnDescriptor& config = CudnnDescriptor::At(configs[i]);
    config.Link(CUDNN_ATTR_ENGINECFG_ENGINE, engine);
    config.Finalize();
  }
  return kNumEngines;
}

/// Returns the number of values.
int64_t GetAttribute(cudnnBackendDescriptor_t handle, cudnnBackendAttributeName_t name,
                     cudnnBackendAttributeType_t type, int64_t room, void* values) {
  const auto owner = [&](cudnnBackendDescriptorType_t own_type,
                         cudnnBackendAttributeType_t value_type) -> const CudnnDescriptor& {
    RequireRule(type == value_type && room > 0, "an attribute has the wrong type, or no room");
    return CudnnDescriptor::Finalized(handle, own_type);
  };
  const std::span descriptors(static_cast<cudnnBackendDescriptor_t*>(values), room);
  switch (name) {
    case CUDNN_ATTR_ENGINEHEUR_RESULTS:
      return OfferEngines(owner(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR, CUDNN_TYPE_BACKEND_DESCRIPTOR),
                          descriptors);
    case CUDNN_ATTR_ENGINECFG_ENGINE: {
      const CudnnDescriptor& engine =
          owner(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, CUDNN_TYPE_BACKEND_DESCRIPTOR).Linked(name);
      SetEngine(CudnnDescriptor::At(descriptors[0]),
                engine.Value<cudnnBackendDescriptor_t>(CUDNN_ATTR_ENGINE_OPERATION_GRAPH),
                IndexOf(engine));
      return 1;
    }
    case CUDNN_ATTR_ENGINE_NUMERICAL_NOTE:
      *static_cast<cudnnBackendNumericalNote_t*>(values) =
          IndexOf(owner(CUDNN_BACKEND_ENGINE_DESCRIPTOR, CUDNN_TYPE_NUMERICAL_NOTE)) ==
                  kNondeterministic
              ? CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC
              : CUDNN_NUMERICAL_NOTE_TENSOR_CORE;
      return 1;
    case CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE:
      owner(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR, CUDNN_TYPE_INT64);
      *static_cast<int64_t*>(values) = kWorkspaceBytes;
      return 1;
    default:
      Fault("reading cuDNN's attribute {} is not simulated", static_cast<int>(name));
  }
}

void Finalize(CudnnDescriptor& descriptor) {
  if (descriptor.type() == CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR) {
    [[maybe_unused]] const Sdpa checked(descriptor);
  }
  if (descriptor.type() == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR &&
      IndexOf(EngineOf(descriptor)) == kFailsToCompile) {
    throw CudnnRefusal{CUDNN_STATUS_NOT_SUPPORTED};
  }
  descriptor.Finalize();
}

void Execute(const cudnnContext& handle, const CudnnDescriptor& plan, const CudnnDescriptor& pack) {
  const CudnnDescriptor& engine = EngineOf(plan);
  if (IndexOf(engine) == kNondeterministic)
    Fault("an engine of cuDNN that does not repeat was run");
  const SdpaCall call(OperationOf(engine.Linked(CUDNN_ATTR_ENGINE_OPERATION_GRAPH)), pack);
  auto* workspace = pack.Value<std::byte*>(CUDNN_ATTR_VARIANT_PACK_WORKSPACE);
  const cudaError_t error = Call([&](Simulator& simulator) {
    Stream& stream = simulator.ResolveHere(handle.stream);
    Expect(stream.device == handle.device, cudaErrorInvalidResourceHandle);
    simulator.memory.Require(handle.device, workspace, kWorkspaceBytes, "cuDNN's workspace");
    ++simulator.counters.products;
    const auto run = [call, workspace, &memory = simulator.memory, device = handle.device] {
      Poison({workspace, kWorkspaceBytes});
      call.Run(memory, device);
    };
    simulator.Enqueue(stream, Work{Work::Kind::kLibrary}, {run});
    // The lengths are on the device, so they can be counted only when the stream gets there.
    if (!simulator.ledger) return;
    simulator.timeline.Enqueue(stream,
                               {[call, &work = simulator.ledger->back()] { call.Count(work); }});
  });
  if (error != cudaSuccess) throw CudnnRefusal{CUDNN_STATUS_EXECUTION_FAILED};
}

template <typename Body>
cudnnStatus_t StatusOf(const Body& body) {
  try {
    body();
    return CUDNN_STATUS_SUCCESS;
  } catch (const CudnnRefusal& refusal) {
    return refusal.status;
  }
}

}  // namespace
}  // namespace cudasim

using cudasim::CudnnDescriptor;
using cudasim::StatusOf;

size_t cudnnGetVersion() {
  const char* version = std::getenv("CUDASIM_CUDNN");
  return version != nullptr ? std::stoul(version) : CUDNN_VERSION;
}

const char* cudnnGetErrorString(cudnnStatus_t status) {
  return status == CUDNN_STATUS_BAD_PARAM ? "CUDNN_STATUS_BAD_PARAM" : "a failure";
}

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  const cudaError_t error = cudasim::Call([&](cudasim::Simulator& simulator) {
    const int device = simulator.OpenCurrent().index;
    *handle = new cudnnContext{device};
  });
  return error == cudaSuccess ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_NOT_INITIALIZED;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  delete handle;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type,
                                           cudnnBackendDescriptor_t* descriptor) {
  *descriptor = CudnnDescriptor::Create(type);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor) {
  CudnnDescriptor::Destroy(descriptor);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t count,
                                       const void* values) {
  return StatusOf([&] { CudnnDescriptor::At(descriptor).Set(name, type, count, values); });
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t room,
                                       int64_t* count, void* values) {
  return StatusOf([&] { *count = cudasim::GetAttribute(descriptor, name, type, room, values); });
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor) {
  return StatusOf([&] { cudasim::Finalize(CudnnDescriptor::At(descriptor)); });
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan,
                                  cudnnBackendDescriptor_t pack) {
  return StatusOf([&] {
    cudasim::Execute(*handle,
                     CudnnDescriptor::Finalized(plan, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR),
                     CudnnDescriptor::Finalized(pack, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR));
  });
}

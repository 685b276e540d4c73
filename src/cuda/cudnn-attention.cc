#include "cuda/cudnn-attention.h"

#if __has_include(<cudnn.h>)
#include <cudnn.h>
#endif

#if defined(CUDNN_VERSION) && CUDNN_VERSION >= 91500

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <map>
#include <new>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "cuda/factor.h"

#ifndef OSSICLE_CUDNN_LIBRARY
#define OSSICLE_CUDNN_LIBRARY "libcudnn.so.9"
#endif

namespace ossicle::cuda {
namespace {

/// From here on, packed utterances work on every card since Ampere.
constexpr size_t kOldestVersion = 91801;

/// It is never unloaded, since cuDNN has state of its own in each context.
class Library {
 public:
  static const Library& Get() {
    static const Library library;
    return library;
  }

  bool is_usable() const { return is_whole_ && get_version() >= kOldestVersion; }

  std::string Description() const {
    if (!is_whole_) return "no cuDNN";
    const size_t version = get_version();
    return fmt::format("cuDNN {}.{}.{}{}", version / 10000, version / 100 % 100, version % 100,
                       is_usable() ? "" : ", which is too old to use");
  }

 private:
  template <typename Function>
  Function Find(const char* name) {
    void* address = file_ != nullptr ? dlsym(file_, name) : nullptr;
    is_whole_ = is_whole_ && address != nullptr;
    return reinterpret_cast<Function>(address);
  }

  void* file_ = dlopen(OSSICLE_CUDNN_LIBRARY, RTLD_NOW | RTLD_LOCAL);
  bool is_whole_ = true;

 public:
#define OSSICLE_FIND(function) Find<decltype(&(function))>(#function)
  decltype(&cudnnGetVersion) get_version = OSSICLE_FIND(cudnnGetVersion);
  decltype(&cudnnGetErrorString) get_error_string = OSSICLE_FIND(cudnnGetErrorString);
  decltype(&cudnnCreate) create = OSSICLE_FIND(cudnnCreate);
  decltype(&cudnnDestroy) destroy = OSSICLE_FIND(cudnnDestroy);
  decltype(&cudnnSetStream) set_stream = OSSICLE_FIND(cudnnSetStream);
  decltype(&cudnnBackendCreateDescriptor) create_descriptor =
      OSSICLE_FIND(cudnnBackendCreateDescriptor);
  decltype(&cudnnBackendDestroyDescriptor) destroy_descriptor =
      OSSICLE_FIND(cudnnBackendDestroyDescriptor);
  decltype(&cudnnBackendSetAttribute) set_attribute = OSSICLE_FIND(cudnnBackendSetAttribute);
  decltype(&cudnnBackendGetAttribute) get_attribute = OSSICLE_FIND(cudnnBackendGetAttribute);
  decltype(&cudnnBackendFinalize) finalize = OSSICLE_FIND(cudnnBackendFinalize);
  decltype(&cudnnBackendExecute) execute = OSSICLE_FIND(cudnnBackendExecute);
#undef OSSICLE_FIND
};

/// While a plan is being made, this means that cuDNN declines.
struct Refusal {
  cudnnStatus_t status;
};

void Expect(cudnnStatus_t status) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  // Declining for want of memory would make the results depend on who else uses the card.
  if (status == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED ||
      status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED) {
    throw std::bad_alloc();
  }
  throw Refusal{status};
}

/// Owns descriptors, which may refer to those that were made before them.
class Descriptors {
 public:
  using Descriptor = cudnnBackendDescriptor_t;

  Descriptors() = default;
  Descriptors(const Descriptors&) = delete;
  Descriptors& operator=(const Descriptors&) = delete;
  ~Descriptors() {
    for (; !all_.empty(); all_.pop_back()) {
      if (all_.back() != nullptr) Library::Get().destroy_descriptor(all_.back());
    }
  }

  /// The calls up to Finalize apply to the new one.
  Descriptors& Begin(cudnnBackendDescriptorType_t type) {
    Expect(Library::Get().create_descriptor(type, &all_.emplace_back(nullptr)));
    return *this;
  }

  template <typename T>
  Descriptors& Set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                   std::initializer_list<T> values) {
    Expect(Library::Get().set_attribute(last(), name, type, std::ssize(values),
                                        static_cast<const void*>(values.begin())));
    return *this;
  }

  Descriptors& SetIntegers(cudnnBackendAttributeName_t name,
                           std::initializer_list<int64_t> values) {
    return Set(name, CUDNN_TYPE_INT64, values);
  }

  Descriptors& Link(cudnnBackendAttributeName_t name, Descriptor other) {
    return Set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, {other});
  }

  Descriptor Finalize() const {
    Expect(Library::Get().finalize(last()));
    return last();
  }

  Descriptor last() const { return all_.back(); }

 private:
  std::vector<Descriptor> all_;
};

using Descriptor = Descriptors::Descriptor;

/// Returns the part of `values` that was filled. Descriptors must have been created by the caller.
template <typename T>
std::span<T> Get(Descriptor descriptor, cudnnBackendAttributeName_t name,
                 cudnnBackendAttributeType_t type, std::span<T> values) {
  int64_t count = 0;
  Expect(Library::Get().get_attribute(descriptor, name, type, std::ssize(values), &count,
                                      static_cast<void*>(values.data())));
  return values.first(std::min<size_t>(count, values.size()));
}

enum TensorId : int64_t { kQueries = 1, kKeys, kValues, kOutput, kScale, kLengths, kOffsets };

constexpr int64_t kTensorAlignment = 16;

/// A plan is for a fixed number of utterances, of up to a fixed length. One call takes a group.
/// Utterances of one frame fill the last, since cuDNN supports empty ones only from 9.25 on.
struct Group {
  static constexpr int kSize = 32;

  alignas(kTensorAlignment) std::array<int32_t, kSize> lengths;
  alignas(kTensorAlignment) std::array<int32_t, kSize + 1> offsets;  ///< in elements

  bool operator==(const Group&) const = default;
};

/// It covers the longest window of `transcribe`, at 50 frames a second.
constexpr unsigned kLeastLengthLimit = 2048;

struct Shape {
  int64_t heads;
  int64_t head_dim;
  int64_t length_limit;

  int64_t pitch() const { return heads * head_dim; }
  auto operator<=>(const Shape&) const = default;
};

Descriptor DescribeAttention(Descriptors& all, const Shape& shape, Precision precision) {
  const auto tensor = [&](TensorId id, cudnnDataType_t type, std::initializer_list<int64_t> sizes,
                          std::initializer_list<int64_t> strides = {1, 1, 1, 1}) -> Descriptors& {
    return all.Begin(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
        .SetIntegers(CUDNN_ATTR_TENSOR_UNIQUE_ID, {id})
        .Set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, {type})
        .SetIntegers(CUDNN_ATTR_TENSOR_DIMENSIONS, sizes)
        .SetIntegers(CUDNN_ATTR_TENSOR_STRIDES, strides)
        .SetIntegers(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, {kTensorAlignment});
  };
  const Descriptor scale = tensor(kScale, CUDNN_DATA_FLOAT, {1, 1, 1, 1})
                               .Set(CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN, {true})
                               .Finalize();
  const Descriptor lengths = tensor(kLengths, CUDNN_DATA_INT32, {Group::kSize, 1, 1, 1}).Finalize();
  const Descriptor offsets =
      tensor(kOffsets, CUDNN_DATA_INT32, {Group::kSize + 1, 1, 1, 1}).Finalize();
  const auto frames = [&](TensorId id) {
    return tensor(id, precision == Precision::kBf16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_HALF,
                  {Group::kSize, shape.heads, shape.length_limit, shape.head_dim},
                  {shape.length_limit * shape.pitch(), shape.head_dim, shape.pitch(), 1})
        .Link(CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC, offsets)
        .Finalize();
  };
  const std::array matrices = {frames(kQueries), frames(kKeys), frames(kValues), frames(kOutput)};
  return all.Begin(CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR)
      .Link(CUDNN_ATTR_OPERATION_SDPA_FWD_QDESC, matrices[0])
      .Link(CUDNN_ATTR_OPERATION_SDPA_FWD_KDESC, matrices[1])
      .Link(CUDNN_ATTR_OPERATION_SDPA_FWD_VDESC, matrices[2])
      .Link(CUDNN_ATTR_OPERATION_SDPA_FWD_ODESC, matrices[3])
      .Link(CUDNN_ATTR_OPERATION_SDPA_FWD_SCALEDESC, scale)
      .Link(CUDNN_ATTR_OPERATION_SDPA_FWD_SEQ_LEN_QDESC, lengths)
      .Link(CUDNN_ATTR_OPERATION_SDPA_FWD_SEQ_LEN_KVDESC, lengths)
      .Finalize();
}

bool IsDeterministic(Descriptors& all, Descriptor config) {
  Descriptor engine = all.Begin(CUDNN_BACKEND_ENGINE_DESCRIPTOR).last();
  Get(config, CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR,
      std::span<Descriptor>(&engine, 1));
  std::array<cudnnBackendNumericalNote_t, CUDNN_NUMERICAL_NOTE_TYPE_COUNT> notes = {};
  return std::ranges::count(
             Get<cudnnBackendNumericalNote_t>(engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
                                              CUDNN_TYPE_NUMERICAL_NOTE, notes),
             CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC) == 0;
}

/// The best by cuDNN's heuristics that can be built, or null. Timing them would not repeat.
Descriptor ChoosePlan(Descriptors& all, cudnnHandle_t handle, Descriptor operation) {
  const Descriptor graph = all.Begin(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
                               .Link(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation)
                               .Set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, {handle})
                               .Finalize();
  const Descriptor heuristics =
      all.Begin(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR)
          .Link(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
          .Set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, {CUDNN_HEUR_MODE_A})
          .Finalize();
  std::array<Descriptor, 8> configs = {};
  for (Descriptor& config : configs) config = all.Begin(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).last();
  for (const Descriptor config : Get<Descriptor>(heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                                 CUDNN_TYPE_BACKEND_DESCRIPTOR, configs)) {
    try {
      if (!IsDeterministic(all, config)) continue;
      return all.Begin(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)
          .Link(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, config)
          .Set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, {handle})
          .Finalize();
    } catch (const Refusal&) {
      continue;
    }
  }
  return nullptr;
}

bool IsTurnedOff() {
  const char* setting = std::getenv("OSSICLE_CUDNN");
  return setting != nullptr && std::string_view(setting) == "0";
}

}  // namespace

std::string DescribeCudnn() {
  return IsTurnedOff() ? "cuDNN turned off" : Library::Get().Description();
}

struct CudnnAttention::Plan {
  Descriptors descriptors;
  Descriptor plan = nullptr;  ///< stays null if cuDNN declines
  int64_t scratch_bytes = 0;
  int64_t pitch = 0;
};

struct CudnnAttention::Session {
  ~Session() {
    Ignore(cudaDeviceSynchronize());  // A plan owns the code of its kernel.
    plans.clear();
    if (handle != nullptr) Library::Get().destroy(handle);
  }

  cudnnHandle_t handle = nullptr;
  std::map<Shape, std::unique_ptr<Plan>> plans;
  std::vector<Group> groups;
  CachedArray<Group> table;
};

CudnnAttention::CudnnAttention(Queue& queue, Precision precision)
    : queue_(queue),
      precision_(precision),
      is_wanted_(ElementSize(precision) == sizeof(uint16_t) && !IsTurnedOff()) {}

const CudnnAttention::Plan* CudnnAttention::Find(int heads, int head_dim, int longest) {
  constexpr int kWidestHead = 256;
  if (!is_wanted_ || head_dim > kWidestHead || !Library::Get().is_usable()) return nullptr;
  const Shape shape = {heads, head_dim,
                       std::bit_ceil(std::max(kLeastLengthLimit, static_cast<unsigned>(longest)))};
  if (Group::kSize * shape.length_limit * shape.pitch() > INT32_MAX) return nullptr;

  if (!session_) session_ = std::make_unique<Session>();
  if (!session_->plans.contains(shape)) {
    auto plan = std::make_unique<Plan>();
    plan->pitch = shape.pitch();
    try {
      if (session_->handle == nullptr) {
        cudnnHandle_t handle = nullptr;
        Expect(Library::Get().create(&handle));
        session_->handle = handle;
      }
      Expect(Library::Get().set_stream(session_->handle, queue_.stream()));
      Descriptors& all = plan->descriptors;
      const Descriptor chosen =
          ChoosePlan(all, session_->handle, DescribeAttention(all, shape, precision_));
      if (chosen != nullptr) {
        Get(chosen, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64,
            std::span<int64_t>(&plan->scratch_bytes, 1));
      }
      plan->plan = chosen;
    } catch (const Refusal&) {
      plan->plan = nullptr;
    }
    session_->plans.emplace(shape, std::move(plan));
  }
  const Plan& plan = *session_->plans.at(shape);
  return plan.plan != nullptr ? &plan : nullptr;
}

size_t CudnnAttention::ScratchBytes(const Plan& plan) { return plan.scratch_bytes; }

void CudnnAttention::Run(const Plan& plan, const SequenceLayout& layout, const Operands& operands,
                         std::byte* scratch) {
  std::vector<Group>& groups = session_->groups;
  groups.clear();
  for (int s = 0, i = 0; s < layout.num_sequences() || i > 0; ++s) {
    const int length = s < layout.num_sequences() ? layout.length(s) : 1;
    if (length == 0) continue;
    Group& group = i == 0 ? groups.emplace_back() : groups.back();
    group.lengths[i] = length;
    group.offsets[i + 1] = group.offsets[i] + static_cast<int32_t>(length * plan.pitch);
    i = (i + 1) % Group::kSize;
  }
  const Group* on_device = session_->table.Set(queue_, groups);
  alignas(kTensorAlignment) const float scale = operands.scale;
  try {
    for (size_t g = 0, first = 0; g < groups.size(); first += groups[g++].offsets.back()) {
      Descriptors all;
      all.Begin(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
          .SetIntegers(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS,
                       {kQueries, kKeys, kValues, kOutput, kScale, kLengths, kOffsets})
          .Set<const void*>(
              CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR,
              {operands.queries + first, operands.keys + first, operands.values + first,
               operands.output + first, &scale, &on_device[g].lengths, &on_device[g].offsets})
          .Set<void*>(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, {scratch});
      Expect(Library::Get().execute(session_->handle, plan.plan, all.Finalize()));
    }
  } catch (const Refusal& refusal) {
    // After a kernel's fault every call fails, and only the runtime says why.
    Check(cudaDeviceSynchronize(), "cudnnBackendExecute");
    throw Error("cuDNN reported {} in attention. With OSSICLE_CUDNN=0, Ossicle does without it.",
                Library::Get().get_error_string(refusal.status));
  }
}

CudnnAttention::~CudnnAttention() = default;

}  // namespace ossicle::cuda

#else

namespace ossicle::cuda {

struct CudnnAttention::Session {};

std::string DescribeCudnn() { return "built without cuDNN"; }

CudnnAttention::CudnnAttention(Queue& queue, Precision precision)
    : queue_(queue), precision_(precision), is_wanted_(false) {}
CudnnAttention::~CudnnAttention() = default;
const CudnnAttention::Plan* CudnnAttention::Find(int, int, int) { return nullptr; }
size_t CudnnAttention::ScratchBytes(const Plan&) { return 0; }
void CudnnAttention::Run(const Plan&, const SequenceLayout&, const Operands&, std::byte*) {}

}  // namespace ossicle::cuda

#endif

#include "import/network-plan.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <span>

#include "base/text.h"

namespace ossicle {
namespace {

std::string Within(const std::string& part, const std::string& name) {
  return part.empty() ? name : part + "." + name;
}

std::vector<std::string> WithinEach(std::vector<std::string> modules, const std::string& name) {
  for (std::string& module : modules) module = Within(module, name);
  return modules;
}

/// Copies the elements of an array in order. `strides` are the source's, for each of the `sizes`.
float* Gather(const float* from, std::span<const int64_t> sizes, std::span<const int64_t> strides,
              float* to) {
  for (int64_t i = 0; i < sizes[0]; ++i, from += strides[0]) {
    if (sizes.size() == 1) {
      *to++ = *from;
    } else {
      to = Gather(from, sizes.subspan(1), strides.subspan(1), to);
    }
  }
  return to;
}

/// Ours has the taps first, and the filters last.
NetworkPlan::Step TransposeKernel(const NetworkPlan::Shape& shape) {
  return shape.size() == 3 ? Transpose(shape, {2, 1, 0}) : Transpose(shape, {2, 3, 1, 0});
}

/// The values are a direction [rows, taps], and then the norm that each of its columns should have.
NetworkPlan::Step ApplyWeightNorm(size_t taps) {
  return [taps](std::vector<float>& values) {
    const size_t size = values.size() - taps;
    std::vector<double> factors(taps);
    for (size_t row = 0; row < size; row += taps) {
      for (size_t i = 0; i < taps; ++i) factors[i] += double{values[row + i]} * values[row + i];
    }
    for (size_t i = 0; i < taps; ++i) factors[i] = values[size + i] / std::sqrt(factors[i]);
    for (size_t row = 0; row < size; row += taps) {
      for (size_t i = 0; i < taps; ++i) {
        values[row + i] = static_cast<float>(values[row + i] * factors[i]);
      }
    }
    values.resize(size);
  };
}

NetworkPlan::Step MoveRowToTop(int64_t row, int64_t columns) {
  return [=](std::vector<float>& values) {
    const auto first = values.begin() + row * columns;
    std::rotate(values.begin(), first, first + columns);
  };
}

}  // namespace

void NetworkPlan::AddLine(std::string_view marker, int output_dim, std::string_view settings) {
  lines_.push_back(
      fmt::format("{} <InputDim> {} <OutputDim> {} {}", marker, dim_, output_dim, settings));
  dim_ = output_dim;
}

void NetworkPlan::AddDropout(double rate) {
  if (rate > 0) AddLine("<Dropout>", dim_, fmt::format("<DropoutRate> {}", rate));
}

void NetworkPlan::NameLine(std::string_view name) {
  lines_.back() += fmt::format(" <Name> {}", name);
}

void NetworkPlan::AddCtcHead(const std::string& theirs, const Shape& shape, int blank) {
  AddLine("<AffineTransform>", static_cast<int>(shape[0]));
  const bool is_theirs = shape[0] > 1;
  MapAffine("", is_theirs ? std::vector{theirs} : std::vector<std::string>(), shape);
  Then("weight", MoveRowToTop(blank, shape[1]));
  Then("bias", MoveRowToTop(blank, 1));
  AddLine("<Softmax>", dim_);
  if (is_theirs) head_ = Within(theirs, "weight");
}

NetworkPlan::Rule& NetworkPlan::RuleOf(const std::string& ours) {
  return rules_[fmt::format("layers.{}.{}", lines_.size(), ours)];
}

void NetworkPlan::Map(const std::string& ours, const std::vector<std::string>& theirs,
                      const Shape& shape) {
  Rule& rule = RuleOf(ours);
  for (const std::string& name : theirs) rule.sources.push_back({name, shape});
}

void NetworkPlan::Then(const std::string& ours, Step step) {
  RuleOf(ours).steps.push_back(std::move(step));
}

void NetworkPlan::MapNorm(const std::string& ours, const std::string& theirs, int dim) {
  Map(Within(ours, "gain"), {Within(theirs, "weight")}, {dim});
  Map(Within(ours, "bias"), {Within(theirs, "bias")}, {dim});
}

void NetworkPlan::MapBatchNorm(const std::string& ours, const std::string& theirs, int dim) {
  MapNorm(ours, theirs, dim);
  Map(Within(ours, "mean"), {Within(theirs, "running_mean")}, {dim});
  Map(Within(ours, "variance"), {Within(theirs, "running_var")}, {dim});
  Ignore(Within(theirs, "num_batches_tracked"));
}

void NetworkPlan::MapAffine(const std::string& ours, const std::vector<std::string>& theirs,
                            const Shape& shape, bool has_bias) {
  Map(Within(ours, "weight"), WithinEach(theirs, "weight"), shape);
  Map(Within(ours, "bias"), has_bias ? WithinEach(theirs, "bias") : std::vector<std::string>(),
      {shape[0]});
}

void NetworkPlan::MapKernel(const std::string& ours, const std::string& theirs,
                            const Shape& shape) {
  Map(Within(ours, "weight"), {Within(theirs, "weight")}, shape);
  Then(Within(ours, "weight"), TransposeKernel(shape));
}

void NetworkPlan::MapNormalizedKernel(const std::string& theirs, const Shape& shape) {
  Map("weight", {Within(theirs, "weight_v")}, shape);
  Map("weight", {Within(theirs, "weight_g")}, {1, 1, shape[2]});
  Then("weight", ApplyWeightNorm(shape[2]));
  Then("weight", TransposeKernel(shape));
}

Topology NetworkPlan::BuildTopology() const {
  return Topology::Parse(Join(lines_, "\n"), "the topology that config.json describes");
}

void NetworkPlan::Check(const PretrainedTensors& tensors) const {
  if (!head_.empty() && tensors.FindShape(head_) == nullptr) {
    throw Error(
        "it has no CTC head ({}), so it cannot transcribe. Use a model that was fine-tuned for "
        "speech recognition.",
        head_);
  }
  std::set<std::string> known(ignored_.begin(), ignored_.end());
  for (const auto& [ours, rule] : rules_) {
    for (const auto& [name, shape] : rule.sources) {
      tensors.Require(name, shape);
      known.insert(name);
    }
  }
  for (const std::string& name : tensors.Names()) {
    if (known.contains(name)) continue;
    throw Error(
        "it has the tensor {}, for which config.json has no place. Take config.json and the "
        "weights from the same model.",
        QuoteTensorName(name));
  }
}

void NetworkPlan::Compute(const TensorSpec& wanted, const PretrainedTensors& tensors,
                          std::vector<float>& values) const {
  const Rule& rule = rules_.at(wanted.name);
  if (rule.sources.empty()) {
    values.assign(wanted.size(), 0);
    return;
  }
  size_t size = 0;
  for (const Source& source : rule.sources) size += NumElements(source.shape);
  values.resize(size);
  std::span<float> rest = values;
  for (const auto& [name, shape] : rule.sources) {
    tensors.Read(name, rest.first(NumElements(shape)));
    rest = rest.subspan(NumElements(shape));
  }
  for (const Step& step : rule.steps) step(values);
  if (std::ssize(values) != wanted.size()) {
    throw std::logic_error("the plan gives the wrong size for " + wanted.name);
  }
}

NetworkPlan::Step Transpose(NetworkPlan::Shape shape, std::vector<int> axes) {
  return [shape = std::move(shape), axes = std::move(axes)](std::vector<float>& values) {
    NetworkPlan::Shape sizes;
    NetworkPlan::Shape strides;
    for (const int axis : axes) {
      sizes.push_back(shape[axis]);
      strides.push_back(NumElements(std::span(shape).subspan(axis + 1)));
    }
    const std::vector<float> original = values;
    Gather(original.data(), sizes, strides, values.data());
  };
}

NetworkPlan::Step Scale(float factor) {
  return [factor](std::vector<float>& values) {
    for (float& value : values) value *= factor;
  };
}

}  // namespace ossicle

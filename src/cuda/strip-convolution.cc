#include "cuda/strip-convolution.h"

#include <algorithm>

#include "cuda/narrow.h"

namespace ossicle::cuda {
namespace {

/// A range's strips take no more, unless one utterance's do.
constexpr size_t kMaxStripBytes = size_t{128} << 20;

/// The elements of all groups' strips in one slot.
size_t SlotSize(const Strips& strips) {
  return static_cast<size_t>(strips.window.groups) * strips.step * strips.width;
}

Tensor StripsAt(std::byte* data, const StripRange& range, int slots, DataType type) {
  return TensorAt(data, range.window.groups * slots * range.step, range.width, type);
}

/// One of the matrices that `all` stacks, a group to each.
Tensor GroupOf(const StripRange& range, Tensor all, int group) {
  const int rows = all.rows / range.window.groups;
  return PartOf(all, static_cast<size_t>(group) * rows * all.cols, rows, all.cols);
}

}  // namespace

bool StripConvolver::Suits(const Window& window, int filters) {
  return window.group_channels() % kVectorSize == 0 && filters / window.groups % kVectorSize == 0;
}

size_t StripConvolver::Plan(const Strips& strips, const SequenceLayout& layout) {
  const int count = layout.num_sequences();
  const int tracks = strips.window.output_bins() * strips.phases;
  extents_.resize(size_t{3} * count);
  int num_outputs = 0;
  int num_slots = 0;
  int longest = 0;
  for (int s = 0; s < count; ++s) {
    const int outputs = strips.window.time.OutputLength(layout.length(s));
    const int slots =
        outputs == 0 ? 0 : static_cast<int>(DivideUp(outputs, strips.phases)) + strips.reach - 1;
    extents_[s] = {layout.start(s), layout.length(s)};
    extents_[count + s] = {num_outputs, outputs};
    extents_[2 * count + s] = {num_slots, slots};
    num_outputs += outputs;
    num_slots += tracks * slots;
    longest = std::max(longest, tracks * slots);
  }
  const Extent* inputs = table_.Set(queue_, extents_);
  const Extent* outputs = inputs + count;

  const int most =
      std::max<int>(longest, kMaxStripBytes / (SlotSize(strips) * ElementSize(gemm_.precision())));
  ranges_.clear();
  for (int s = 0; s < count; ++s) {
    const int slots = tracks * extents_[2 * count + s].length;
    if (s == 0 || ranges_.back().slots.length + slots > most) {
      ranges_.push_back({strips,
                         inputs + s,
                         outputs + s,
                         outputs + count + s,
                         /*num_sequences=*/0,
                         {extents_[s].start, 0},
                         {extents_[count + s].start, 0},
                         {extents_[2 * count + s].start, 0}});
    }
    StripRange& range = ranges_.back();
    ++range.num_sequences;
    range.input_frames.length += extents_[s].length;
    range.output_frames.length += extents_[count + s].length;
    range.slots.length += slots;
  }
  return std::min(num_slots, most) + 2 * strips.reach;
}

/// Neighbouring windows overlap, which cuBLAS allows no matrix's rows to. Those that are `reach`
/// slots apart do not, so they make one matrix, and a batch of `reach` matrices has them all.
void StripConvolver::MultiplyWindows(const StripRange& range, ConstTensor rows, int step,
                                     const Factor& weights, Tensor products) const {
  const int slot_size = step * rows.cols;
  const Factor windows = {.data = rows.data,
                          .rows = range.num_slots() / range.reach,
                          .cols = weights.rows,
                          .pitch = range.reach * slot_size,
                          .batch = range.reach,
                          .batch_stride = slot_size};
  gemm_.MultiplyInto(windows, weights,
                     {products.data, products.type, range.reach * products.cols, products.cols});
}

void StripConvolver::Forward(const Window& window, const SequenceLayout& layout, ConstTensor input,
                             TypedTensor weights, ConstTensor bias, Tensor output) {
  const Strips shape = Strips::Of(window, weights.cols);
  const size_t slots = Plan(shape, layout);
  const DataType type = StorageType(gemm_.precision());
  const auto [weights_scratch, strips_scratch, products_scratch] =
      workspace_.Partition<std::byte, std::byte, std::byte>(
          gemm_.ScratchBytes(weights), slots * SlotSize(shape) * SizeOf(type),
          slots * weights.cols * SizeOf(output.type));
  const Factor filters = gemm_.FactorOf(weights, weights_scratch);

  for (const StripRange& range : ranges_) {
    const Tensor strips = StripsAt(strips_scratch, range, range.num_padded_slots(), type);
    const Tensor products =
        TensorAt(products_scratch, range.num_slots(), weights.cols, output.type);
    GatherStrips(queue_.stream(), range, input, strips);
    for (int group = 0; group < window.groups; ++group) {
      const size_t first = static_cast<size_t>(group) * shape.group_filters;
      const Factor own = {static_cast<const std::byte*>(filters.data) + first * SizeOf(type),
                          filters.rows, shape.group_filters, filters.pitch};
      MultiplyWindows(range, GroupOf(range, strips, group), shape.step, own,
                      PartOf(products, first, products.rows, products.cols));
    }
    ScatterOutputs(queue_.stream(), range, products, bias.empty() ? nullptr : bias.data, output);
  }
}

void StripConvolver::Backward(const Window& window, const SequenceLayout& layout, ConstTensor input,
                              ConstTensor weights, ConstTensor output_gradient,
                              Tensor input_gradient, Tensor weight_gradient) {
  const Stream& stream = queue_.stream();
  const Strips shape = Strips::Of(window, weights.cols);
  const size_t slots = Plan(shape, layout);
  const DataType type = StorageType(gemm_.precision());
  const int filters = shape.group_filters;
  const int slot_size = shape.step * shape.width;
  const bool passes_on = !input_gradient.empty();
  const size_t strip_element = std::max(SizeOf(type), passes_on ? SizeOf(input_gradient.type) : 0);
  // The strips and their gradient take turns in one scratch space.
  const auto [flipped_scratch, gradient_scratch, strips_scratch] =
      workspace_.Partition<std::byte, std::byte, std::byte>(
          SlotSize(shape) * shape.reach * filters * SizeOf(type),
          slots * weights.cols * SizeOf(type), slots * SlotSize(shape) * strip_element);
  const Tensor flipped =
      TensorAt(flipped_scratch, window.groups * slot_size, shape.reach * filters, type);
  if (passes_on) FlipWeights(stream, shape, weights, flipped);
  if (output_gradient.empty()) {
    stream.Fill(weight_gradient.data, 0, BytesOf(weight_gradient));
    return stream.Fill(input_gradient.data, 0, BytesOf(input_gradient));
  }

  for (const StripRange& range : ranges_) {
    const Tensor strips = StripsAt(strips_scratch, range, range.num_padded_slots(), type);
    const Tensor by_slot =
        TensorAt(gradient_scratch, window.groups * range.num_padded_slots(), filters, type);
    GatherStrips(stream, range, input, strips);
    GatherOutputGradient(stream, range, output_gradient, by_slot);
    for (int group = 0; group < window.groups; ++group) {
      // Each tap's gradient is a product with the strips where they lie, one strip further on.
      const Factor taps = {GroupOf(range, strips, group).data,
                           range.slots.length,
                           shape.width,
                           slot_size,
                           window.time.kernel,
                           shape.width};
      const Tensor above =
          PartOf(GroupOf(range, by_slot, group), static_cast<size_t>(shape.reach - 1) * filters,
                 taps.rows, filters);
      gemm_.MultiplyInto(taps.Transposed(), {above.data, above.rows, filters, filters},
                         {weight_gradient.data + static_cast<size_t>(group) * filters,
                          DataType::kFloat32, weights.cols, int64_t{shape.width} * weights.cols},
                         /*keep=*/&range == &ranges_.front() ? 0 : 1);
    }
    if (!passes_on) continue;

    const Tensor d_strips = StripsAt(strips_scratch, range, range.num_slots(), input_gradient.type);
    for (int group = 0; group < window.groups; ++group) {
      const Factor own = {GroupOf(range, flipped, group).data, slot_size, flipped.cols,
                          flipped.cols};
      MultiplyWindows(range, GroupOf(range, by_slot, group), /*step=*/1, own.Transposed(),
                      GroupOf(range, d_strips, group).Part(0, range.num_slots(), slot_size));
    }
    ScatterInputGradient(stream, range, d_strips, input_gradient);
  }
}

}  // namespace ossicle::cuda

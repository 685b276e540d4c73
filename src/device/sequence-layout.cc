#include "device/sequence-layout.h"

#include <algorithm>

namespace ossicle {

SequenceLayout::SequenceLayout(std::span<const int> lengths) {
  for (const int length : lengths) Append(length);
}

void SequenceLayout::Clear() {
  starts_.resize(1);
  by_length_.clear();
}

void SequenceLayout::Append(int new_length) {
  const auto place = std::partition_point(by_length_.begin(), by_length_.end(),
                                          [&](int other) { return length(other) >= new_length; });
  by_length_.insert(place, num_sequences());
  starts_.push_back(starts_.back() + new_length);
}

}  // namespace ossicle

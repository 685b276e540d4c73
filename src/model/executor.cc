#include "model/executor.h"

namespace ossicle {

Tensor Executor::Score(const SequenceLayout& layout, std::span<const float> features) {
  activations_.Load(layout, features);
  for (int i = 0; i < std::ssize(topology_.layers()); ++i) {
    topology_.layers()[i].layer->Forward(activations_.Pass(i));
  }
  return activations_.ValuesOf(topology_.output_signal());
}

}  // namespace ossicle

#include "cuda/sinusoids.h"

#include <cmath>
#include <vector>

namespace ossicle::cuda {
namespace {

std::vector<float> Encode(int dim, int reach) {
  std::vector<double> frequencies;
  for (int col = 0; col < dim; col += 2) frequencies.push_back(std::pow(1e4, -1.0 * col / dim));
  std::vector<float> values;
  values.reserve(size_t{2} * reach * dim);
  for (int distance = reach; distance > -reach; --distance) {
    for (int col = 0; col < dim; ++col) {
      const double angle = distance * frequencies[col / 2];
      values.push_back(static_cast<float>(col % 2 == 0 ? std::sin(angle) : std::cos(angle)));
    }
  }
  return values;
}

}  // namespace

ConstTensor Sinusoids::Get(Queue& queue, int dim, int reach) {
  Table& table = by_dim_[dim];
  if (table.reach < reach) {
    const std::vector<float> values = Encode(dim, reach);
    table.reach = 0;
    queue.Upload(std::as_bytes(std::span(values)), table.values.Reserve(values.size()));
    table.reach = reach;
  }
  return {table.values.data() + static_cast<size_t>(table.reach - reach) * dim, 2 * reach, dim};
}

}  // namespace ossicle::cuda

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "layers/layer.h"

namespace ossicle {
namespace {

/// An LSTM or a GRU, in one or both directions. <CellDim> counts the cells of all directions.
class RecurrentLayer final : public Layer {
 public:
  RecurrentLayer(LayerLine& line, Cell cell, int num_directions)
      : Layer(line, "<CellDim>"),
        cell_(cell),
        directions_(num_directions),
        cells_(output_dim() / num_directions) {
    if (output_dim() % num_directions != 0) {
      throw Error("<CellDim> counts both directions, so it must be even, not {}.", output_dim());
    }
    int per_cell = 1;
    if (cell == Cell::kLstm) {
      forget_bias_ = line.TakeNumber("<FgateBias>", 0);
      per_cell = line.TakeFlag("<Peepholes>", true) ? 3 : 0;
    }
    TakeRange(line, cell == Cell::kLstm ? kEesenRange : 1 / std::sqrt(cells_));
    TakeLearningSettings(line);
    AddTensor(GatesPerFrame(), input_dim());
    AddTensor(GatesPerFrame(), cells_);
    AddTensor(1, GatesPerFrame());
    AddTensor(per_cell * directions_, cells_);
  }

  int MemoryPerFrame() const override { return GatesPerFrame() + output_dim(); }

  void Initialize(Random random, std::span<float> weights) const override {
    Layer::Initialize(random, weights);
    if (forget_bias_ == 0) return;
    float* bias = TensorOf(Tensor{weights.data()}, kBias).data;
    for (int d = 0; d < directions_; ++d) {
      std::fill_n(bias + (4 * d + 2) * cells_, cells_, forget_bias_);
    }
  }

  void Forward(const LayerPass& pass) const override {
    const RecurrentOperands operands = Operands(pass);
    pass.device.Affine(pass.input, TensorOf(pass.weights, kInput), TensorOf(pass.weights, kBias),
                       operands.gates);
    pass.device.Recur(pass.layout, operands);
  }

  void Backward(const LayerPass& pass, const LayerGradients& gradients) const override {
    const RecurrentOperands operands = Operands(pass);
    pass.device.RecurBackward(pass.layout, operands, gradients.output,
                              TensorOf(gradients.weights, kRecurrent),
                              TensorOf(gradients.weights, kPerCell));
    pass.device.AffineBackward(pass.input, TensorOf(pass.weights, kInput), operands.gates,
                               gradients.input, TensorOf(gradients.weights, kInput),
                               TensorOf(gradients.weights, kBias));
  }

 private:
  /// Each tensor stacks the directions, so one product serves both.
  enum { kInput, kRecurrent, kBias, kPerCell };

  int GatesPerFrame() const { return NumGates(cell_) * output_dim(); }

  RecurrentOperands Operands(const LayerPass& pass) const {
    const Tensor gates = pass.memory.Part(0, pass.input.rows, GatesPerFrame());
    return {.cell = cell_,
            .recurrent = TensorOf(pass.weights, kRecurrent),
            .per_cell = TensorOf(pass.weights, kPerCell),
            .gates = gates,
            .cells = pass.memory.Part(gates.size(), pass.input.rows, output_dim()),
            .output = pass.output};
  }

  Cell cell_;
  int directions_;
  int cells_;
  float forget_bias_ = 0;
};

}  // namespace

std::unique_ptr<Layer> NewRecurrentLayer(LayerLine& line, Cell cell, int num_directions) {
  return std::make_unique<RecurrentLayer>(line, cell, num_directions);
}

}  // namespace ossicle

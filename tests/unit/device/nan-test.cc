// An operation that turned a NaN into a number would let an overflow pass for scores. The widths
// cover both whole vectors and single lanes.

#include <algorithm>
#include <cmath>

#include "device-fixture.h"
#include "support/matrices.h"

namespace ossicle {
namespace {

constexpr int kWidth = 19;

Matrix Nans(int rows, int cols) { return {rows, cols, std::vector<float>(rows * cols, NAN)}; }

int CountNans(const Matrix& matrix) {
  return std::ranges::count_if(matrix.values(), [](float x) { return std::isnan(x); });
}

/// Zeros, which show an output that was not written.
Tensor Zeros(DeviceTest& test, int rows, int cols) { return test.Put(Matrix(rows, cols)); }

TEST_P(DeviceTest, ActivationsAndDropoutPassOnANan) {
  const Tensor input = Put(Nans(1, kWidth));
  for (const Activation activation : {Activation{Activation::kSigmoid},
                                      {Activation::kTanh},
                                      {Activation::kRelu},
                                      {Activation::kRelu, 20}}) {
    const Tensor output = Zeros(*this, 1, kWidth);
    device().Activate(activation, input, output);
    EXPECT_EQ(CountNans(Get(output)), kWidth) << activation.kind;
  }
  const Tensor output = Zeros(*this, 1, kWidth);
  device().Dropout(0.5, SequenceLayout(std::vector{1}), std::vector<uint32_t>{7}, 1, input, output);
  EXPECT_EQ(CountNans(Get(output)), kWidth);
}

TEST_P(DeviceTest, EveryGateOfARecurrentCellPassesOnANan) {
  for (const Cell cell : {Cell::kLstm, Cell::kGru}) {
    for (int gate = 0; gate < NumGates(cell); ++gate) {
      const int width = NumGates(cell) * kWidth;
      Matrix gates = RandomMatrix(1, width, 1);
      std::ranges::fill(gates.values().subspan(gate * kWidth, kWidth), NAN);
      const RecurrentOperands layer = {cell,
                                       Put(RandomMatrix(width, kWidth, 2)),
                                       Put(RandomMatrix(cell == Cell::kLstm ? 3 : 1, kWidth, 3)),
                                       Put(gates),
                                       Zeros(*this, 1, kWidth),
                                       Zeros(*this, 1, kWidth)};
      device().Recur(SequenceLayout(std::vector{1}), layer);
      EXPECT_EQ(CountNans(Get(layer.output)), kWidth) << gate << " of " << NumGates(cell);
    }
  }
}

TEST_P(DeviceTest, SoftmaxAndNormsSpreadANanOverItsGroup) {
  const Tensor ones = Put(Matrix(1, kWidth, std::vector(kWidth, 1.0F)));
  for (const int column : {0, kWidth - 1}) {
    Matrix input = RandomMatrix(2, kWidth, 1);
    input(1, column) = NAN;
    const Tensor output = Zeros(*this, 2, kWidth);
    device().LogSoftmax(Put(input), output);
    EXPECT_EQ(CountNans(Get(output)), kWidth);
    device().Normalize({NormScope::kStored, Put(input), ones, ones, ones, ones}, output);
    EXPECT_EQ(CountNans(Get(output)), 1);
    for (const auto& [scope, groups] :
         {std::pair{NormScope::kBatch, kWidth}, {NormScope::kFrame, 2}}) {
      const Tensor x = Put(input), mean = Fresh(1, groups), variance = Fresh(1, groups);
      device().MeasureMoments(scope, x, mean, variance);
      device().Normalize({scope, x, ones, ones, mean, variance}, output);
      EXPECT_EQ(CountNans(Get(output)), scope == NormScope::kBatch ? 2 : kWidth);
    }
  }
}

}  // namespace
}  // namespace ossicle

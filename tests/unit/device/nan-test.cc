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
                                      {Activation::kGelu},
                                      {Activation::kSilu},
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

TEST_P(DeviceTest, BothHalvesOfAGluPassOnANan) {
  for (const int first : {0, kWidth}) {
    Matrix input = RandomMatrix(1, 2 * kWidth, 1);
    std::ranges::fill(input.values().subspan(first, kWidth), NAN);
    const Tensor output = Zeros(*this, 1, kWidth);
    device().Glu(Put(input), output);
    EXPECT_EQ(CountNans(Get(output)), kWidth) << first;
  }
}

TEST_P(DeviceTest, AttentionKeepsANanToItsHeadAndUtterance) {
  const SequenceLayout layout(std::vector{3, kWidth, 2});
  // Of two heads of width 2. A query spoils its own output, a key all, and a value its column.
  for (const auto& [column, spoiled] : {std::pair{0, 2}, {4, 2 * kWidth}, {8, kWidth}}) {
    for (const int row : {3, 3 + kWidth - 1}) {
      Matrix input = RandomMatrix(layout.num_frames(), 12, 1);
      input(row, column) = NAN;
      const Tensor output = Zeros(*this, input.rows(), 4);
      device().Attend(layout, {2, Put(input)}, output);
      EXPECT_EQ(CountNans(Get(output)), spoiled) << row << ", " << column;
    }
  }
}

TEST_P(DeviceTest, GroupNormKeepsANanToItsGroupAndUtterance) {
  const Tensor ones = Put(Matrix(1, 2 * kWidth, std::vector(2 * kWidth, 1.0F)));
  for (const int column : {0, 2 * kWidth - 1}) {
    Matrix input = RandomMatrix(5, 2 * kWidth, 1);
    input(3, column) = NAN;
    const Tensor output = Zeros(*this, 5, 2 * kWidth);
    device().GroupNormalize(SequenceLayout(std::vector{2, 3}), {2, Put(input), ones, ones}, output);
    EXPECT_EQ(CountNans(Get(output)), 3 * kWidth);
  }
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

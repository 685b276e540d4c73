#include <cmath>

#include "device-fixture.h"
#include "reference.h"
#include "support/matrices.h"

namespace ossicle {
namespace {

using reference::GradientError;
using reference::Widen;

struct RecurrentCase {
  int cells;
  int directions;
  bool has_peepholes;
  std::vector<int> lengths;
};

void ExpectCellMatchesTheReference(DeviceTest& test, Cell cell, const RecurrentCase& shape) {
  SCOPED_TRACE(testing::Message() << shape.cells << " cells of " << NumGates(cell) << " gates");
  const SequenceLayout layout(shape.lengths);
  const int width = shape.directions * shape.cells;
  const int per_cell = cell == Cell::kGru ? 1 : shape.has_peepholes ? 3 : 0;
  const Matrix x = RandomMatrix(layout.num_frames(), NumGates(cell) * width, 1);
  const Matrix w =
      RandomMatrix(NumGates(cell) * width, shape.cells, 2, 1 / std::sqrt(shape.cells + 1.0F));
  const Matrix p = RandomMatrix(per_cell * shape.directions, shape.cells, 3, 0.5);
  const Matrix above = RandomMatrix(layout.num_frames(), width, 4);

  const RecurrentOperands layer = {cell,        test.Put(w),           test.Put(p),
                                   test.Put(x), test.FreshLike(above), test.FreshLike(above)};
  const Tensor dw = test.FreshLike(w), dp = test.FreshLike(p);
  test.device().Recur(layout, layer);
  test.device().RecurBackward(layout, layer, test.Put(above), dw, dp);

  // A product rounds both factors. These weights and gates shrink the errors of earlier steps, so
  // an output has about one product's, and a gradient that of a product each way.
  const double forward = 1e-5 + 2 * DeviceTest::Rounding();
  const double backward = 1e-5 + 4 * DeviceTest::Rounding();
  const DoubleMatrix x0 = Widen(x), w0 = Widen(w), p0 = Widen(p);
  const auto run = [&](auto&... operands) {
    return (cell == Cell::kLstm ? reference::Lstm : reference::Gru)(shape.lengths, operands...);
  };
  const auto loss = [&](auto&... operands) { return reference::Dot(run(operands...), above); };
  EXPECT_LT(MaxDifference(test.Get(layer.output).values(), run(x0, w0, p0).values()), forward);
  EXPECT_LT(GradientError([&](auto& v) { return loss(v, w0, p0); }, x, test.Get(layer.gates)),
            backward);
  EXPECT_LT(GradientError([&](auto& v) { return loss(x0, v, p0); }, w, test.Get(dw)), backward);
  EXPECT_LT(GradientError([&](auto& v) { return loss(x0, w0, v); }, p, test.Get(dp)), backward);
}

void ExpectBothMatchTheReference(DeviceTest& test, const RecurrentCase& shape) {
  for (const Cell cell : {Cell::kLstm, Cell::kGru})
    ExpectCellMatchesTheReference(test, cell, shape);
}

std::vector<int> ManyLengths(int count) {
  std::vector<int> lengths(count);
  for (int i = 0; i < count; ++i) lengths[i] = i % 8 == 0 ? 3 : i % 2 + 1;
  return lengths;
}

TEST_P(ProductTest, LstmAndGruAndTheirGradientsMatchTheReference) {
  for (const RecurrentCase& shape : {RecurrentCase{1, 1, true, {1}},
                                     {3, 2, true, {2, 4}},
                                     {31, 2, true, {3, 7, 1, 7, 5, 2, 4}},
                                     {33, 1, false, {4, 2, 6, 1, 3}},
                                     {64, 2, false, {2, 3}},
                                     {2, 2, true, {300}},
                                     {5, 2, true, {0, 3, 0, 2}},
                                     {7, 2, true, std::vector(33, 2)},
                                     // The simulated card gives a block several turns,
                                     {17, 2, true, ManyLengths(50)},
                                     // and has too few blocks for this.
                                     {65, 2, true, {1, 3, 2}}}) {
    ExpectBothMatchTheReference(*this, shape);
  }
}

TEST_P(LargeShapeTest, RecurrenceOfOverAThousandCells) {
  ExpectBothMatchTheReference(*this, {1025, 1, true, {2, 1}});
}

TEST_P(LargeShapeTest, RecurrenceOfMoreUtterancesThanAGridHasRows) {
  std::vector<int> lengths(66000, 2);
  lengths[40000] = 3;
  ExpectBothMatchTheReference(*this, {1, 2, true, lengths});
}

}  // namespace
}  // namespace ossicle

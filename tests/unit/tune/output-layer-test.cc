#include "tune/output-layer.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

namespace ossicle {
namespace {

using Names = std::vector<std::string>;
using testing::ElementsAre;
using testing::FloatEq;

constexpr RowSource Kept(int column) { return {.column = column, .is_kept = true}; }
constexpr RowSource Borrowed(int column) { return {.column = column, .is_kept = false}; }

TEST(MatchUnitsTest, ANameInItsOwnCaseComesBeforeOneInAnother) {
  EXPECT_THAT(MatchUnits(Names{"S", "T"}, Names{"s", "S", "t"}),
              ElementsAre(Kept(0), Borrowed(1), Kept(1), Kept(2)));
}

TEST(MatchUnitsTest, NewUnitsBorrowFromTheirLatinSpellingAndTagsFromNothing) {
  EXPECT_THAT(MatchUnits(Names{"|", "A", "D", "<s>"},
                         Names{"<SPACE>", "д", "ä", "大", "▁да", "x", "<UNK>"}),
              ElementsAre(Kept(0), Kept(1), Borrowed(3), Borrowed(2), Borrowed(3), Borrowed(3),
                          RowSource(), RowSource()));
}

TEST(ChangeUnitsTest, UnitsThatShareARowShareItsProbability) {
  Model old;
  old.topology = Topology::Parse(
      "<AffineTransform> <InputDim> 1 <OutputDim> 2\n<Softmax> <InputDim> 2 <OutputDim> 2", "test");
  old.weights = std::vector<float>{1, 2, 10, 20};
  old.units = {"e"};
  const Names units = {"е", "э"};
  const Model model =
      ChangeUnits(old, units, MatchUnits(old.units, units), {.output_rate_factor = 20});
  const float half = 20 - std::log(2.0F);
  EXPECT_THAT(model.weights.ToVector(), ElementsAre(1, 2, 2, 10, FloatEq(half), FloatEq(half)));
  EXPECT_EQ(model.topology.layers().back().layer->settings().learn_rate_coef, 20);
}

}  // namespace
}  // namespace ossicle

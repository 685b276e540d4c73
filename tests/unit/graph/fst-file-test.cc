#include "graph/fst-file.h"

#include <gmock/gmock.h>

#include <chrono>
#include <filesystem>

#include "graph/flat-file.h"
#include "lang/units.h"
#include "support/arbitrary.h"
#include "support/files.h"

namespace ossicle {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr GraphArc kLoop{7, 1, 0.5, 1};
constexpr GraphArc kEpsilonArc{0, 2, -1, 0};

class FstFileTest : public testing::Test {
 protected:
  FstFileTest() {
    const SymbolTable symbols = NumberUnits({"a", "b"});
    WriteFst(FlatGraph({{}, {kLoop, kEpsilonArc}}, {2, kInfiniteCost}, 1), Path(), ArcOrder::kAny,
             &symbols);
  }

  std::string Path() const { return folder_.Path("good.fst"); }
  std::string Bytes() const { return folder_.Read("good.fst"); }

  std::string Refusal(std::string_view bytes) const {
    return ErrorOf([&] { FlatGraph::Read(folder_.Write("bad.fst", bytes)); });
  }

 private:
  TemporaryFolder folder_;
};

TEST_F(FstFileTest, ReadsWhatWasWrittenFromAFileOrAPipe) {
  for (const std::string& name : {Path(), "cat " + Path() + " |"}) {
    const FlatGraph graph = FlatGraph::Read(name);
    EXPECT_EQ(graph.num_states(), 2);
    EXPECT_EQ(graph.start(), 1);
    EXPECT_EQ(graph.largest_input(), 7);
    EXPECT_EQ(graph.FinalCost(0), 2);
    EXPECT_EQ(graph.FinalCost(1), kInfiniteCost);
    EXPECT_THAT(graph.EmittingArcs(1), ElementsAre(kLoop));
    EXPECT_THAT(graph.EpsilonArcs(1), ElementsAre(kEpsilonArc));
  }
}

TEST_F(FstFileTest, AnyGraphReadsBackExactly) {
  ForManySeeds([&](Random& random) {
    const int last = random.Integer(0, 9);
    std::vector<std::vector<GraphArc>> arcs(last + 1);
    for (int left = random.Integer(0, 30); left > 0; --left) {
      const int input = random.Integer(0, 3);
      const auto cost = static_cast<float>(random.Uniform(input == 0 ? 0 : -9, 9));
      arcs[random.Integer(0, last)].push_back(
          {input, random.Integer(0, 1 << 30), cost, random.Integer(0, last)});
    }
    const FlatGraph graph(arcs, AnyNumbers<float>(random, last + 1), random.Integer(0, last));
    WriteFst(graph, Path(), ArcOrder::kAny);
    const FlatGraph read = FlatGraph::Read(Path());
    ASSERT_EQ(read.num_states(), last + 1);
    EXPECT_EQ(read.start(), graph.start());
    for (int state = 0; state <= last; ++state) {
      EXPECT_EQ(read.FinalCost(state), graph.FinalCost(state));
      EXPECT_THAT(read.Arcs(state), testing::UnorderedElementsAreArray(arcs[state]));
    }
  });
}

TEST_F(FstFileTest, RefusesAFileCutAnywhere) {
  const std::string bytes = Bytes();
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THAT(Refusal(bytes.substr(0, size)), HasSubstr("bad.fst: "));
  }
}

TEST_F(FstFileTest, NamesWhatElseItWasGiven) {
  const auto with = [&](std::string_view from, std::string_view to) {
    return Bytes().replace(Bytes().find(from), from.size(), to);
  };
  EXPECT_THAT(Refusal("0 1 2 3\n1\n"), HasSubstr("fstcompile"));
  EXPECT_THAT(Refusal(with("standard", "lattice4")), HasSubstr("\"lattice4\""));
  EXPECT_THAT(Refusal(with("vector", "linear")), HasSubstr("fstconvert"));
  EXPECT_THAT(Refusal(Bytes().replace(Bytes().size() - 1, 1, "\x7F")),
              HasSubstr("state 1 has an impossible"));
}

TEST(FlatGraphTest, RefusesOnlyThoseEpsilonCyclesThatGain) {
  const auto ring = [](float last_cost, int last_input) {
    return FlatGraph({{{0, 0, -0.7F, 1}}, {{0, 0, 0.3F, 2}}, {{last_input, 0, last_cost, 0}}},
                     {0, 0, 0});
  };
  EXPECT_NO_THROW(ring(0.4F, 0));
  EXPECT_NO_THROW(ring(-5, 1));
  EXPECT_THAT(ErrorOf([&] { ring(0.39F, 0); }), HasSubstr("cycle of epsilon arcs"));
  EXPECT_THAT(ErrorOf([] { FlatGraph({{{0, 0, -1, 0}}}, {0}); }), HasSubstr("cycle of epsilon"));
}

class FlatCopyTest : public testing::Test {
 protected:
  FlatCopyTest() { WriteFlatCopy(WriteGraph(2), Path()); }

  FlatGraph WriteGraph(float final_cost) const {
    FlatGraph graph({{}, {kLoop, kEpsilonArc}}, {final_cost, kInfiniteCost}, 1);
    WriteFst(graph, Path(), ArcOrder::kAny);
    return graph;
  }

  std::string Path() const { return folder_.Path("g.fst"); }
  std::string CopyBytes() const { return folder_.Read("g.fst.flat"); }

  /// The warning that a copy of these bytes draws. The graph must be right all the same.
  std::string WarningFor(std::string_view bytes, float final_cost = 2) const {
    folder_.Write("g.fst.flat", bytes);
    return LogOf([&] {
      const FlatGraph graph = FlatGraph::Read(Path());
      EXPECT_FALSE(graph.is_mapped());
      EXPECT_EQ(graph.FinalCost(0), final_cost);
    });
  }

 private:
  TemporaryFolder folder_;
};

TEST_F(FlatCopyTest, IsTheSameGraphAndOutlivesItsFile) {
  const FlatGraph graph = FlatGraph::Read(Path());
  WriteFlatCopy(WriteGraph(3), Path());
  EXPECT_TRUE(graph.is_mapped());
  EXPECT_EQ(graph.num_states(), 2);
  EXPECT_EQ(graph.start(), 1);
  EXPECT_EQ(graph.largest_input(), 7);
  EXPECT_EQ(graph.FinalCost(0), 2);
  EXPECT_THAT(graph.EmittingArcs(1), ElementsAre(kLoop));
  EXPECT_THAT(graph.EpsilonArcs(1), ElementsAre(kEpsilonArc));
}

TEST_F(FlatCopyTest, IsPassedOverIfAnyByteIsLostOrWrong) {
  const std::string bytes = CopyBytes();
  for (size_t i = 0; i < bytes.size(); ++i) {
    EXPECT_THAT(WarningFor(bytes.substr(0, i)), HasSubstr("cut short"));
    std::string damaged = bytes;
    damaged[i] ^= 0x10;
    EXPECT_THAT(WarningFor(damaged), HasSubstr("make-flat-graph"));
  }
  EXPECT_THAT(WarningFor(std::string(bytes).replace(12, 1, "\2")), HasSubstr("version 2"));
}

TEST_F(FlatCopyTest, FollowsTheContentsOfTheFstAndNotItsTime) {
  namespace fs = std::filesystem;
  const fs::file_time_type written = fs::last_write_time(Path());
  fs::last_write_time(Path(), written + std::chrono::hours(1));
  EXPECT_TRUE(FlatGraph::Read(Path()).is_mapped());

  // Another graph of the same size, moved here from an older build.
  WriteGraph(3);
  fs::last_write_time(Path(), written - std::chrono::hours(1));
  EXPECT_THAT(WarningFor(CopyBytes(), 3), HasSubstr("g.fst has changed"));

  // The same, where the clock is too coarse to tell any of the files apart.
  fs::last_write_time(Path(), written);
  fs::last_write_time(FlatCopyName(Path()), written);
  EXPECT_THAT(LogOf([&] { FlatGraph::Read(Path()); }), HasSubstr("g.fst has changed"));
}

}  // namespace
}  // namespace ossicle

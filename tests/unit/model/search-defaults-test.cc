#include "model/search-defaults.h"

#include <gmock/gmock.h>

#include <filesystem>

#include "support/files.h"

namespace ossicle {
namespace {

class SearchDefaultsTest : public testing::Test {
 protected:
  /// All graphs have one size, so only their language models tell them apart.
  std::string BuildGraph(const std::string& name, const std::string& lm) {
    std::filesystem::create_directories(folder_.Path(name));
    folder_.Write(name + "/TLG.fst", "arcs");
    folder_.Write(name + "/lm_checksum", lm + " 1234\n");
    return folder_.Path(name);
  }

  void Tune(const std::string& graph, std::string_view options) {
    defaults_ = WithSearchDefaults(defaults_, graph, options);
  }

  std::string For(const std::string& graph) const { return SearchDefaultsFor(defaults_, graph); }

  TemporaryFolder folder_;
  std::string defaults_;
};

TEST_F(SearchDefaultsTest, AGraphGetsItsOwnWhereverItIsAndAnyOtherGetsTheFirsts) {
  EXPECT_EQ(For(BuildGraph("first", "1")), "");
  Tune(BuildGraph("first", "1"), "--beam=1\n");
  Tune(BuildGraph("second graph", "2"), "# tuned\r\n --beam=2\r\n\r\n--max-active=9");
  EXPECT_EQ(For(BuildGraph("copy", "2")), "--beam=2\n--max-active=9\n");
  EXPECT_EQ(For(BuildGraph("other", "3")), "--beam=1\n");
}

TEST_F(SearchDefaultsTest, TuningAgainWithTheSameResultsChangesNothing) {
  const auto tune_all = [&](std::initializer_list<const char*> names) {
    for (const std::string name : names) Tune(BuildGraph(name, name), "--beam=" + name);
    return defaults_;
  };
  const std::string once = tune_all({"1", "2", "3"});
  EXPECT_EQ(tune_all({"3", "1", "2"}), once);
}

TEST_F(SearchDefaultsTest, AGraphBuiltInTheFirstsPlaceBecomesTheFirst) {
  Tune(BuildGraph("graph", "1"), "--beam=1");
  Tune(BuildGraph("graph", "2"), "--beam=2");
  EXPECT_EQ(For(BuildGraph("other", "3")), "--beam=2\n");
  EXPECT_EQ(For(BuildGraph("kept", "1")), "--beam=1\n");
}

TEST_F(SearchDefaultsTest, FoldersOfOneNameAreToldApartAndTheirPathsAreNotKept) {
  Tune(BuildGraph("secret/graph", "1"), "--beam=1");
  Tune(BuildGraph("private/graph", "2"), "--beam=2");
  EXPECT_EQ(For(BuildGraph("other", "3")), "--beam=1\n");
  EXPECT_THAT(defaults_, testing::Not(testing::ContainsRegex("secret|private")));
}

TEST_F(SearchDefaultsTest, OptionsWithNoHeadingServeEveryGraphUntilOneIsTuned) {
  defaults_ = "--beam=1\n";
  EXPECT_EQ(For(BuildGraph("other", "3")), "--beam=1\n");
  Tune(BuildGraph("tuned", "2"), "--beam=2");
  EXPECT_EQ(For(folder_.Path("tuned")), "--beam=2\n");
  EXPECT_EQ(For(BuildGraph("other", "3")), "--beam=2\n");
  EXPECT_THAT(ErrorOf([&] { For(folder_.Path("absent")); }), testing::HasSubstr("absent/TLG.fst"));
}

TEST_F(SearchDefaultsTest, NewSettingsKeepTheWeightsOfPrefixSearchThatTheyDoNotSet) {
  const std::string old = "--beam=1\n--lm_weight=0.1\n--unk-penalty=-8\n";
  EXPECT_EQ(KeepLmWeights(old, "--unk-penalty=2\n"), "--unk-penalty=2\n--lm_weight=0.1\n");
  EXPECT_EQ(KeepLmWeights(old, ""), "");
}

}  // namespace
}  // namespace ossicle

#include "base/tool.h"

#include <gmock/gmock.h>

#include "support/files.h"

namespace ossicle {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr ToolDoc kDoc{
    .summary = "Count things.",
    .arguments = {"in", "[out]"},
    .example = "count a b",
};

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

template <typename Body>
Outcome RunTool(std::vector<std::string> words, Body body, const ToolDoc& doc = kDoc) {
  words.insert(words.begin(), "/bin/count");
  std::vector<char*> argv;
  argv.reserve(words.size());
  for (std::string& word : words) argv.push_back(word.data());
  Outcome outcome;
  testing::internal::CaptureStdout();
  outcome.err = LogOf([&] { outcome.status = Tool(doc).Run(argv.size(), argv.data(), body); });
  outcome.out = testing::internal::GetCapturedStdout();
  return outcome;
}

void MustNotRun(const Arguments&) { ADD_FAILURE() << "the body ran"; }

TEST(ToolTest, LogsACommandThatAShellCanRepeat) {
  const Outcome outcome = RunTool({"it's |"}, [](const Arguments& args) {
    EXPECT_EQ(args[0], "it's |");
    EXPECT_EQ(args[1], "");
  });
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "count 'it'\\''s |'\n");
}

TEST(ToolTest, HelpSucceedsAndAWrongCallFails) {
  const Outcome help = RunTool({"--help"}, MustNotRun);
  EXPECT_EQ(help.status, 0);
  EXPECT_THAT(help.out, AllOf(HasSubstr("count [options] <in> [out]"), HasSubstr("count a b")));
  EXPECT_EQ(RunTool({}, MustNotRun).status, 1);
  const Outcome wrong = RunTool({"a", "b", "c"}, MustNotRun);
  EXPECT_EQ(wrong.status, 1);
  EXPECT_THAT(wrong.err, HasSubstr("3 arguments were given"));
}

TEST(ToolTest, DotsTakeAnyNumberOfArguments) {
  constexpr ToolDoc kMany{.summary = "", .arguments = {"in...", "out"}, .example = ""};
  EXPECT_EQ(RunTool(
                {"a", "b", "c"}, [](const Arguments&) {}, kMany)
                .status,
            0);
  EXPECT_EQ(RunTool({"a"}, MustNotRun, kMany).status, 1);
}

TEST(ToolTest, AnErrorIsOneLineAndStatusOne) {
  const Outcome outcome = RunTool({"--print-args=false", "a"}, [](const Arguments&) {
    At("file:3", [] { throw Error("no good."); });
  });
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.err, "ERROR (count) file:3: no good.\n");
}

TEST(TallyTest, SkipsAreNamedAndCountedByReason) {
  const Outcome outcome = RunTool({"--max-skipped-share=0.75", "a"}, [](const Arguments&) {
    Tally tally;
    tally.Attempt("u1", [] {});
    tally.Attempt("u2", [] { At("place", [] { throw Skip("too short", "it is brief."); }); });
    tally.CountSkipped("u3", Skip("too short", ""));
    tally.CountUnreadable(1);
    EXPECT_THROW(tally.Attempt("u4", [] { throw Error("fatal"); }), Error);
    return tally;
  });
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("WARNING (count) skipping u2: it is brief."),
                    HasSubstr("1 utterance done, 3 skipped (2 too short, 1 unreadable)")));
}

template <typename Kind>
Outcome RunAndSkip(int done, int skipped) {
  return RunTool({"a"}, [&](const Arguments&) {
    Tally tally;
    for (int i = 0; i < done; ++i) tally.CountDone();
    for (int i = 0; i < skipped; ++i) tally.Attempt("u", [] { throw Kind("bad", "it is bad."); });
    tally.RequireEnough("the table");
    fmt::print("committed");
    return tally;
  });
}

TEST(TallyTest, SkippingMoreThanHalfFailsBeforeAnythingIsCommitted) {
  EXPECT_EQ(RunAndSkip<Skip>(5, 5).status, 0);
  const Outcome outcome = RunAndSkip<Skip>(5, 6);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, HasSubstr("6 of the 11 utterances of the table were skipped"));
}

TEST(TallyTest, AFailureSetsTheStatusOnceTheRestIsCommitted) {
  for (const int failed : {1, 9}) {
    const Outcome outcome = RunAndSkip<Failure>(5, failed);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_EQ(outcome.out, "committed");
  }
}

TEST(TallyTest, FinishingNothingFails) {
  const Outcome outcome = RunTool({"a"}, [](const Arguments&) { return Tally(); });
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("holds no utterances"));
}

}  // namespace
}  // namespace ossicle

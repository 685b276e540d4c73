#include "recognizer/transcript.h"

#include <gtest/gtest.h>

#include <cmath>

#include "recognizer/recording-ids.h"
#include "recognizer/segmentation.h"

namespace ossicle {
namespace {

std::string Written(const Transcript& transcript, TranscriptFormat format) {
  return Format({&transcript, 1}, "my \"talk\"", format);
}

TEST(TranscriptTest, EachFormatHasTheWordsAndTheirTimes) {
  const Transcript transcript{
      "talks/my \"talk\".wav", 4000, {{"good", 0.504, 0.756, 0.9}, {"day", 3725, 3725.25, 0.5}}};
  EXPECT_EQ(Written(transcript, TranscriptFormat::kText), "talks/my \"talk\".wav\tgood day\n");
  EXPECT_EQ(Written(transcript, TranscriptFormat::kCtm),
            "my_\"talk\" 1 0.50 0.26 good 0.90\nmy_\"talk\" 1 3725.00 0.25 day 0.50\n");
  EXPECT_EQ(Written(transcript, TranscriptFormat::kSrt),
            "1\n00:00:00,504 --> 00:00:01,256\ngood\n\n2\n01:02:05,000 --> 01:02:05,750\nday\n\n");
  EXPECT_EQ(Written(transcript, TranscriptFormat::kJson),
            R"({"audio":"talks/my \"talk\".wav","duration":4000.0,"text":"good day","words":[)"
            R"({"word":"good","start":0.5,"end":0.76,"confidence":0.9},)"
            R"({"word":"day","start":3725.0,"end":3725.25,"confidence":0.5}]})"
            "\n");
}

TEST(TranscriptTest, WebVttHasAHeaderAndNoWordBecomesMarkup) {
  const Transcript transcript{
      "a",
      4000,
      {{"<unk>", 0.5, 0.7}, {"R&D", 0.7, 0.9}, {"a-->b", 3725, 3725.25}, {"end", 4000, 4000}}};
  EXPECT_EQ(Written(transcript, TranscriptFormat::kVtt),
            "WEBVTT\n\n00:00:00.500 --> 00:00:01.400\n&lt;unk&gt; R&amp;D\n\n"
            "01:02:05.000 --> 01:02:05.750\na--&gt;b\n\n01:06:40.000 --> 01:06:40.001\nend\n\n");
  EXPECT_EQ(Written({"a", 1, {}}, TranscriptFormat::kVtt), "WEBVTT\n\n");
}

TEST(TranscriptTest, SubtitlesJoinChineseAndBreakAtTheLinesEnd) {
  Transcript transcript{"a.wav", 2.3, {}};
  std::string line;
  for (int i = 0; i < 22; ++i) transcript.words.push_back({"好", i * 0.1, i * 0.1 + 0.1});
  for (int i = 0; i < 21; ++i) line += "好";
  EXPECT_EQ(
      Written(transcript, TranscriptFormat::kSrt),
      "1\n00:00:00,000 --> 00:00:02,100\n" + line + "\n\n2\n00:00:02,100 --> 00:00:02,300\n好\n\n");
}

TEST(TranscriptTest, ScriptsWithoutSpacesGetNoneInAnyFormat) {
  for (const std::string letter : {"ก", "ກ", "ក", "က", "好", "か"}) {
    const Transcript transcript{"a", 1, {{letter, 0, 0.1}, {letter, 0.1, 0.2}}};
    for (const auto format :
         {TranscriptFormat::kText, TranscriptFormat::kSrt, TranscriptFormat::kJson}) {
      EXPECT_NE(Written(transcript, format).find(letter + letter), std::string::npos) << letter;
    }
  }
}

TEST(TranscriptTest, NoSubtitleLastsOverSixSeconds) {
  const Transcript transcript{"a", 30, {{"so", 1, 4}, {"slow", 4, 6.9}, {"aaah", 10, 19}}};
  EXPECT_EQ(
      Written(transcript, TranscriptFormat::kSrt),
      "1\n00:00:01,000 --> 00:00:07,000\nso slow\n\n2\n00:00:10,000 --> 00:00:16,000\naaah\n\n");
}

TEST(RecordingIdsTest, AddsOnlyWhatTellsRecordingsApart) {
  using Names = std::vector<std::string>;
  EXPECT_EQ(RecordingIds({"x/1.wav", "y/1.wav", "y/2.wav"}), (Names{"x_1", "y_1", "2"}));
  EXPECT_EQ(RecordingIds({"a/s/1.wav", "b/s/1.wav"}), (Names{"a_s_1", "b_s_1"}));
  EXPECT_EQ(RecordingIds({"1.wav", "1.mp3"}), (Names{"1.wav", "1.mp3"}));
  EXPECT_EQ(RecordingIds({"a b.wav", "a_b.wav"}), (Names{"a b", "a_b-2"}));
  EXPECT_EQ(RecordingIds({"x/1.wav", "y/1.wav", "x_1.wav"}), (Names{"x_1-2", "y_1", "x_1"}));
}

/// Columns for the blank, a space and a letter. '_' is a blank, and a digit gives the blank's
/// tenths.
Matrix Frames(std::string_view frames) {
  Matrix scores(static_cast<int>(frames.size()), 3);
  for (int t = 0; t < scores.rows(); ++t) {
    const float blank = frames[t] == '_'   ? 0.98F
                        : frames[t] == ' ' ? 0.01F
                                           : (frames[t] - '0') / 10.F;
    const float space = frames[t] == ' ' ? 0.98F : 0.01F;
    scores(t, 0) = std::log(blank);
    scores(t, 1) = std::log(space);
    scores(t, 2) = std::log(1 - blank - space);
  }
  return scores;
}

TEST(ChooseCutTest, TakesTheMiddleOfTheLongestPauseInTheRange) {
  const Matrix scores = Frames("________1___1__ __1_");
  EXPECT_EQ(ChooseCut(scores, 0, 20, /*space=*/1), 4);
  EXPECT_EQ(ChooseCut(scores, 8, 20, /*space=*/1), 15);
  EXPECT_EQ(ChooseCut(scores, 8, 20, /*space=*/-1), 10);
}

TEST(ChooseCutTest, WithoutAPauseTakesTheQuietestFrame) {
  EXPECT_EQ(ChooseCut(Frames("1222131"), 0, 7, /*space=*/1), 5);
}

}  // namespace
}  // namespace ossicle

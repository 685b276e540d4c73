#include "corpus/corpus.h"

#include <gmock/gmock.h>

#include "corpus/batch-plan.h"
#include "corpus/data-loader.h"
#include "support/files.h"
#include "support/thread-ranks.h"

namespace ossicle {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Ne;

/// Three utterances of one feature, for a network of two units that subsamples by 2.
class CorpusTest : public testing::Test {
 protected:
  CorpusTest() {
    model.topology = Topology::Parse(
        "<AffineTransform> <InputDim> 1 <OutputDim> 3\n<Softmax> <InputDim> 3 <OutputDim> 3", "");
    model.pipeline.subsample = 2;
    options.shared_dir = folder.Path();
  }

  /// Each version of the tables has files of its own.
  CorpusSource Write() {
    const std::string version = std::to_string(++versions_);
    return {"ark:" + folder.Write("feats" + version, features),
            "ark:" + folder.Write("labels" + version, labels),
            {}};
  }

  Corpus Read() { return {Write(), options, model, /*frame_limit=*/100, alone}; }

  TemporaryFolder folder;
  std::string features = "a [\n1\n2\n3\n4\n5\n6 ]\nb [\n7\n8\n9 ]\nc [\n10 ]\n";
  std::string labels = "a 1 1\nb 1 2\nc 1\n";
  CorpusOptions options;
  Model model;
  Synchronizer alone;

 private:
  int versions_ = 0;
};

TEST_F(CorpusTest, KnowsItsLengthsAndLabelsWithoutTheFeatures) {
  const Corpus corpus = Read();
  EXPECT_EQ(std::vector(corpus.lengths().begin(), corpus.lengths().end()), (std::vector{3, 2, 1}));
  EXPECT_EQ(corpus.StoredFrames(), 10);
  EXPECT_THAT(corpus.CountLabels(4), ElementsAre(8, 4, 1, 1));
  // A repeated label needs a blank between, so 3 frames of scores, which 5 stored frames give.
  EXPECT_EQ(corpus.utterances()[0].min_frames, 5);
  EXPECT_EQ(corpus.utterances()[1].min_frames, 3);
  EXPECT_EQ(corpus.utterances()[2].min_frames, 1);
}

TEST_F(CorpusTest, LabelsThatDoNotFitCostTheirUtteranceAndAnUnknownUnitIsAnError) {
  labels = "a 1 1\nb 2 2\nc 1\n";
  EXPECT_THAT(LogOf([&] { EXPECT_EQ(Read().utterances().size(), 2); }),
              AllOf(HasSubstr("skipping b: its 2 labels need 3 frames"), HasSubstr("--subsample")));
  labels = "a 1 3\n";
  EXPECT_THAT(ErrorOf([&] { Read(); }), HasSubstr("the label 3 is not a unit"));
}

TEST_F(CorpusTest, ChecksumsFollowTheContentAndNotTheFiles) {
  const uint32_t fingerprint = Read().Fingerprint();
  const uint32_t checksum = Read().ChecksumFeatures(alone);
  EXPECT_EQ(Read().Fingerprint(), fingerprint);
  EXPECT_EQ(Read().ChecksumFeatures(alone), checksum);
  features.replace(features.find("10"), 2, "11");
  EXPECT_THAT(Read().ChecksumFeatures(alone), Ne(checksum));
  labels.replace(labels.find("c 1"), 3, "c 2");
  EXPECT_THAT(Read().Fingerprint(), Ne(fingerprint));
}

TEST_F(CorpusTest, EveryRankSeesWhatOneDoesThroughACacheThatHasNoName) {
  const Corpus expected = Read();
  const CorpusSource source = Write();
  const TemporaryFolder cache;
  options.cache_dir = cache.Path();
  RunOnRanks(2, [&](Synchronizer& ranks) {
    const Corpus corpus(source, options, model, /*frame_limit=*/100, ranks);
    EXPECT_THAT(corpus.utterances()[2].entry.location.input, HasSubstr("/dev/fd/"));
    EXPECT_THAT(cache.List(), IsEmpty());
    EXPECT_EQ(corpus.utterances()[0].min_frames, 5);
    EXPECT_EQ(corpus.Fingerprint(), expected.Fingerprint());
    const uint32_t checksum = corpus.ChecksumFeatures(ranks);
    if (ranks.is_root()) {
      EXPECT_EQ(checksum, expected.ChecksumFeatures(alone));
    }
  });
}

using DataLoaderTest = CorpusTest;

TEST_F(DataLoaderTest, GivesThePlansBatchesInOrderThoughTheyOutnumberItsBuffers) {
  const Corpus corpus = Read();
  const BatchPlan plan = {{1, 0}, {}, {2}, {0}, {1}, {2, 1}};
  DataLoader loader(corpus, model.pipeline, {});
  loader.Start(plan, Random(1));
  std::vector<std::vector<float>> seen;
  while (const Batch* batch = loader.Next()) seen.push_back(batch->features);
  EXPECT_EQ(seen, (decltype(seen){{7, 9, 1, 3, 5}, {}, {10}, {1, 3, 5}, {7, 9}, {10, 7, 9}}));
}

TEST_F(DataLoaderTest, AnUtterancesRandomDrawsDoNotDependOnItsBatch) {
  const Corpus corpus = Read();
  DataLoader loader(corpus, model.pipeline, {});
  const auto last_dropout_key = [&](const BatchPlan& plan, uint64_t seed) {
    loader.Start(plan, Random(seed));
    return loader.Next()->dropout_keys.back();
  };
  EXPECT_EQ(last_dropout_key({{0, 2, 1}}, 1), last_dropout_key({{1}}, 1));
  EXPECT_NE(last_dropout_key({{1}}, 2), last_dropout_key({{1}}, 1));
}

TEST_F(DataLoaderTest, FeaturesThatAreNotFiniteAreNamedAndMarkTheirBatch) {
  features.replace(features.find('8'), 1, "nan");
  const Corpus corpus = Read();
  const BatchPlan plan = {{0, 1}};
  DataLoader loader(corpus, model.pipeline, {});
  const Batch* batch = nullptr;
  EXPECT_THAT(LogOf([&] {
                loader.Start(plan, Random(1));
                batch = loader.Next();
              }),
              HasSubstr("skipping b"));
  EXPECT_TRUE(batch->has_bad_features);
  EXPECT_THAT(batch->keys, ElementsAre("a"));
}

}  // namespace
}  // namespace ossicle

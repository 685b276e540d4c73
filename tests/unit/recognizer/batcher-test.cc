#include "recognizer/batcher.h"

#include <gmock/gmock.h>

#include <atomic>
#include <future>
#include <latch>
#include <new>
#include <thread>

#include "base/error.h"

namespace ossicle {
namespace {

using testing::ElementsAre;

/// A piece of so many frames, each of which is `value`.
Matrix Piece(int frames, float value) { return {frames, 1, std::vector(frames, value)}; }

/// Engines that negate their pieces. Those whose batch starts with 0 wait for Release.
class Engines {
 public:
  explicit Engines(int frames_that_fit = 1000) : frames_that_fit_(frames_that_fit) {}

  std::function<Batcher::Engine()> Factory() {
    return [this] { return [this](std::vector<Matrix> pieces) { return Run(std::move(pieces)); }; };
  }

  void AwaitBlocked(int count) const {
    while (num_blocked_ < count) std::this_thread::yield();
  }
  void Release() { released_.count_down(); }

  /// The frames of each batch that fitted.
  std::vector<int> sizes() {
    const std::lock_guard lock(mutex_);
    return sizes_;
  }

 private:
  std::vector<Matrix> Run(std::vector<Matrix> pieces) {
    if (pieces.front()(0, 0) == 0) {
      ++num_blocked_;
      released_.wait();
      return pieces;
    }
    int frames = 0;
    for (Matrix& piece : pieces) {
      if (piece(0, 0) < 0) throw Error("a fault");
      frames += piece.rows();
      for (float& value : piece.values()) value = -value;
    }
    if (frames > frames_that_fit_) throw std::bad_alloc();
    const std::lock_guard lock(mutex_);
    sizes_.push_back(frames);
    return pieces;
  }

  int frames_that_fit_;
  std::atomic<int> num_blocked_ = 0;
  std::latch released_{1};
  std::mutex mutex_;
  std::vector<int> sizes_;
};

std::future<std::vector<Matrix>> Submit(Batcher& batcher, std::vector<Matrix> pieces) {
  return std::async(std::launch::async, &Batcher::Forward, &batcher, std::move(pieces));
}

/// Four requests of 1 + 2 frames, which arrive while the first engine is busy.
void ExpectFourRequestsGetTheirOwnScores(Engines& engines) {
  Batcher batcher(engines.Factory(), /*max_frames=*/12);
  auto first = Submit(batcher, {Piece(1, 0)});
  engines.AwaitBlocked(1);
  std::vector<std::future<std::vector<Matrix>>> results;
  for (const float i : {1, 2, 3, 4})
    results.push_back(Submit(batcher, {Piece(1, i), Piece(2, 9 * i)}));
  while (engines.sizes().empty()) std::this_thread::yield();
  engines.Release();
  EXPECT_THAT(first.get(), ElementsAre(Piece(1, 0)));
  for (float i = 1; auto& result : results) {
    EXPECT_THAT(result.get(), ElementsAre(Piece(1, -i), Piece(2, -9 * i)));
    ++i;
  }
}

// The names are among those that `make test-threads` runs.

TEST(ThreadPoolBatcherTest, AnIdleGpuTakesALoneRequestAtOnceHoweverLongItIs) {
  Engines engines;
  Batcher batcher(engines.Factory(), /*max_frames=*/10);
  for (const int frames : {1, 30}) {
    EXPECT_THAT(batcher.Forward({Piece(frames, 2)}), ElementsAre(Piece(frames, -2)));
  }
}

TEST(ThreadPoolBatcherTest, RequestsGatherWhileTheGpuIsBusyAndStartBesideItOnceTheyFillABatch) {
  Engines engines;
  ExpectFourRequestsGetTheirOwnScores(engines);
  EXPECT_THAT(engines.sizes(), ElementsAre(12));
}

TEST(ThreadPoolBatcherTest, ABatchThatDoesNotFitIsTriedAgainInSmallerOnes) {
  Engines engines(/*frames_that_fit=*/4);
  ExpectFourRequestsGetTheirOwnScores(engines);
  EXPECT_THAT(engines.sizes(), ElementsAre(3, 3, 3, 3));
}

TEST(ThreadPoolBatcherTest, AFailureReachesItsCallerAndLeavesTheBatcherWhole) {
  Engines engines(/*frames_that_fit=*/4);
  Batcher batcher(engines.Factory(), /*max_frames=*/10);
  EXPECT_THROW(batcher.Forward({Piece(5, 1)}), std::bad_alloc);
  EXPECT_THROW(batcher.Forward({Piece(1, -1)}), Error);
  EXPECT_THAT(batcher.Forward({Piece(4, 1)}), ElementsAre(Piece(4, -1)));
}

TEST(ThreadPoolBatcherTest, HasNoRoomWhileAFullBatchWaits) {
  Engines engines;
  Batcher batcher(engines.Factory(), /*max_frames=*/2);
  std::vector<std::future<std::vector<Matrix>>> results;
  for (int i = 1; i <= Batcher::kMaxRunning; ++i) {
    results.push_back(Submit(batcher, {Piece(2, 0)}));
    engines.AwaitBlocked(i);
  }
  EXPECT_TRUE(batcher.HasRoom());
  results.push_back(Submit(batcher, {Piece(2, 1)}));
  while (batcher.HasRoom()) std::this_thread::yield();
  engines.Release();
  batcher.AwaitRoom();
  EXPECT_THAT(results.back().get(), ElementsAre(Piece(2, -1)));
}

}  // namespace
}  // namespace ossicle

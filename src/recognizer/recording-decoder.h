#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <future>
#include <utility>
#include <vector>

#include "base/matrix.h"
#include "recognizer/task-queue.h"
#include "search/search.h"

namespace ossicle {

/// From one recording's features to its words. A subclass cuts the features into pieces, and makes
/// tasks of them. The words are the same whichever threads run those.
class RecordingDecoder {
 public:
  using Words = std::vector<WordHypothesis>;  ///< timed in feature frames

  struct Context {
    TaskQueue& tasks;
    Worker& worker;  ///< of the thread that calls the decoder
    /// Is told how many of the recording's frames are decoded.
    std::function<void(int64_t)> on_progress;
  };

  explicit RecordingDecoder(Context context) : context_(std::move(context)) {}
  RecordingDecoder(const RecordingDecoder&) = delete;
  RecordingDecoder& operator=(const RecordingDecoder&) = delete;
  virtual ~RecordingDecoder() = default;

  /// Takes the next frames, of which there may be none.
  virtual void Accept(const Matrix& frames) = 0;
  Words Finish();

  /// After Finish, whether any of the recording was given to the network.
  bool found_speech() const { return found_speech_; }

 protected:
  /// Decodes the frames that were held back for what might follow.
  virtual void Flush() = 0;

  template <typename Task>
  auto Submit(Task task) {
    return context_.tasks.Submit(context_.worker, std::move(task));
  }

  template <typename Result>
  Result Await(std::future<Result> result) {
    return context_.tasks.Await(context_.worker, std::move(result));
  }

  /// Adds the words that come next, up to the recording's frame `end`.
  void Append(std::future<Words> words, int64_t end);

 private:
  struct Piece {
    std::future<Words> words;
    int64_t end;
  };

  void CollectOldest();

  Context context_;
  std::deque<Piece> pending_;
  Words words_;
  bool found_speech_ = false;
};

}  // namespace ossicle

#include "recognizer/recording-decoder.h"

namespace ossicle {

RecordingDecoder::Words RecordingDecoder::Finish() {
  Flush();
  while (!pending_.empty()) CollectOldest();
  return std::move(words_);
}

void RecordingDecoder::Append(std::future<Words> words, int64_t end) {
  found_speech_ = true;
  pending_.push_back({std::move(words), end});
  while (!pending_.empty() && TaskQueue::IsReady(pending_.front().words)) CollectOldest();
}

void RecordingDecoder::CollectOldest() {
  for (WordHypothesis& word : Await(std::move(pending_.front().words))) {
    words_.push_back(std::move(word));
  }
  context_.on_progress(pending_.front().end);
  pending_.pop_front();
}

}  // namespace ossicle

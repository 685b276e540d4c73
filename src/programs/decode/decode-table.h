#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <future>
#include <mutex>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "base/progress.h"
#include "base/tally.h"
#include "base/thread-pool.h"
#include "io/table-reader.h"
#include "search/score-check.h"

namespace ossicle {

/// Decodes a table of scores on some threads, each with a search of its own, and shows progress.
///   make_search()            returns a Search, by value
///   decode(search, scores)   runs the search, and returns what the program wants of it
///   deliver(key, result)     runs on one thread at a time, in the order of the table
/// The last two may throw a Skip. No thread waits for another's search, and each holds one matrix.
/// Throws if nothing was done.
template <typename MakeSearch, typename Decode, typename Deliver>
Tally DecodeTable(const std::string& rspecifier, ScoreCheck& check, int num_threads,
                  const MakeSearch& make_search, const Decode& decode, const Deliver& deliver) {
  using ConcreteSearch = std::invoke_result_t<MakeSearch>;
  using Result = std::invoke_result_t<Decode, ConcreteSearch&, const Matrix&>;
  struct Pending {
    std::string key;
    std::optional<double> fraction;
    std::future<Result> result;
  };

  std::mutex reading;  // Guards these two.
  TableReader<Matrix> reader(rspecifier);
  bool more = true;

  std::mutex delivering;  // Guards these three.
  std::deque<Pending> queue;
  Tally tally;
  Progress progress;

  const auto search_next = [&](ConcreteSearch& search) {
    std::unique_lock lock(reading);
    // Cleared first, so that no other thread reads on after an error.
    more = std::exchange(more, false) && reader.Next();
    if (!more) return false;
    Matrix scores = std::move(reader.value());
    std::packaged_task<Result()> task([&, place = reader.Place()] {
      return At(place, [&] {
        check.Prepare(scores);
        return decode(search, scores);
      });
    });
    {
      const std::lock_guard guard(delivering);
      queue.push_back({reader.key(), reader.Fraction(), task.get_future()});
    }
    lock.unlock();
    task();
    return true;
  };

  std::atomic<bool> failed = false;
  const auto deliver_finished = [&] {
    const std::lock_guard guard(delivering);
    while (!failed && !queue.empty() &&
           queue.front().result.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
      Pending& next = queue.front();
      try {
        tally.Attempt(next.key, [&] { deliver(next.key, next.result.get()); });
      } catch (...) {
        failed = true;
        throw;
      }
      if (progress.Due()) progress.Show(next.fraction, tally.Summary());
      queue.pop_front();
    }
  };

  ThreadPool(num_threads).For(num_threads, [&](int /*thread*/) {
    ConcreteSearch search = make_search();
    while (!failed && search_next(search)) deliver_finished();
  });
  tally.CountUnreadable(reader.num_unreadable());
  tally.RequireEnough(rspecifier);
  return tally;
}

}  // namespace ossicle

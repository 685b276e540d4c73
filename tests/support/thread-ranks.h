#pragma once

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "parallel/synchronizer.h"

namespace ossicle {

/// One of several ranks that are threads of the test, all on one host.
class ThreadRank : public Synchronizer {
 public:
  struct Mailboxes {
    std::mutex mutex;
    std::condition_variable changed;
    std::map<std::pair<int, int>, std::deque<std::string>> by_sender_and_receiver;
  };

  ThreadRank(Mailboxes& mail, int rank, int size) : mail_(mail), rank_(rank), size_(size) {}

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  std::vector<int> LocalRanks() const override {
    std::vector<int> all(size_);
    for (int rank = 0; rank < size_; ++rank) all[rank] = rank;
    return all;
  }

  void AllReduce(std::span<float> values, std::string_view purpose) override {
    const auto terms = AllGather(std::vector<float>(values.begin(), values.end()), purpose);
    std::ranges::fill(values, 0);
    for (const std::vector<float>& term : terms) {
      for (size_t i = 0; i < values.size(); ++i) values[i] += term[i];
    }
  }

  void Send(int to, std::string_view bytes, std::string_view) override {
    const std::lock_guard lock(mail_.mutex);
    mail_.by_sender_and_receiver[{rank_, to}].emplace_back(bytes);
    mail_.changed.notify_all();
  }

  std::string Receive(int from, std::string_view) override {
    std::unique_lock lock(mail_.mutex);
    std::deque<std::string>& queue = mail_.by_sender_and_receiver[{from, rank_}];
    mail_.changed.wait(lock, [&] { return !queue.empty(); });
    std::string bytes = std::move(queue.front());
    queue.pop_front();
    return bytes;
  }

  void BroadcastBytes(std::string& bytes, std::string_view purpose) override {
    if (!is_root()) bytes = Receive(0, purpose);
    for (int to = 1; is_root() && to < size_; ++to) Send(to, bytes, purpose);
  }

 private:
  Mailboxes& mail_;
  int rank_;
  int size_;
};

/// Runs `work` on each of `size` ranks, and waits for them all.
inline void RunOnRanks(int size, const std::function<void(Synchronizer&)>& work) {
  ThreadRank::Mailboxes mail;
  std::vector<std::jthread> threads;
  threads.reserve(size);
  for (int rank = 0; rank < size; ++rank) {
    threads.emplace_back([&, rank] {
      ThreadRank ranks(mail, rank, size);
      work(ranks);
    });
  }
}

}  // namespace ossicle

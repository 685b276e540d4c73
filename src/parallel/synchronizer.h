#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "parallel/packet.h"

namespace ossicle {

/// How the processes of one run, its ranks, talk to each other. This class itself is a run of one
/// rank. All ranks make the same calls in the same order, but for Send and Receive. `purpose`
/// completes "waited for rank 3 ...", should a rank stop answering.
class Synchronizer {
 public:
  virtual ~Synchronizer() = default;

  virtual int rank() const { return 0; }
  virtual int size() const { return 1; }

  /// The ranks on this host, in order.
  virtual std::vector<int> Neighbours() const { return {0}; }

  virtual void Send(int /*to*/, std::string_view /*bytes*/, std::string_view /*purpose*/) {}
  virtual std::string Receive(int /*from*/, std::string_view /*purpose*/) { return ""; }

  /// Gives every rank the first one's bytes.
  virtual void Broadcast(std::string& /*bytes*/, std::string_view /*purpose*/) {}

  /// Gives every rank the sum, added in the order of the ranks: the same bits on any hosts.
  virtual void Sum(std::span<float> /*values*/, std::string_view /*purpose*/) {}

  /// The first rank reads the inputs, writes the results and keeps the log.
  bool leads() const { return rank() == 0; }

  /// Every rank's value, for the first rank; nothing for the others.
  template <typename T>
  std::vector<T> Gather(T mine, std::string_view purpose) {
    std::vector<T> all;
    if (!leads()) {
      Send(0, Packet().Put(mine).bytes(), purpose);
      return all;
    }
    all.push_back(std::move(mine));
    for (int from = 1; from < size(); ++from)
      all.push_back(Packet(Receive(from, purpose)).Take<T>());
    return all;
  }

  /// Each rank's own among the first rank's values.
  template <typename T>
  T Scatter(std::vector<T> all, std::string_view purpose) {
    if (!leads()) return Packet(Receive(0, purpose)).Take<T>();
    for (int to = 1; to < size(); ++to) Send(to, Packet().Put(all[to]).bytes(), purpose);
    return std::move(all[0]);
  }

  /// Every rank's value, for every rank.
  template <typename T>
  std::vector<T> Exchange(const T& mine, std::string_view purpose) {
    Packet packet;
    for (const T& value : Gather(mine, purpose)) packet.Put(value);
    Broadcast(packet.bytes(), purpose);
    std::vector<T> all(size());
    for (T& value : all) value = packet.Take<T>();
    return all;
  }

  /// Runs `work`, and returns when every rank's is done. The ranks keep answering each other
  /// meanwhile, so long work is not taken for a hang. It must not call this object.
  void Patiently(std::string_view purpose, const std::function<void()>& work);

 protected:
  /// Called again and again while this rank's work in Patiently goes on.
  virtual void StillAtWork(double /*seconds*/, std::string_view /*purpose*/) {}
};

}  // namespace ossicle

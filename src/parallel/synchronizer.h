#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "parallel/packet.h"

namespace ossicle {

/// The collective operations among the processes of one run, its ranks. This class itself is a run
/// of one rank. All ranks make the same calls in the same order, apart from Send and Receive.
/// `purpose` completes "waited for rank 3 ...", should a rank stop answering.
class Synchronizer {
 public:
  virtual ~Synchronizer() = default;

  virtual int rank() const { return 0; }
  virtual int size() const { return 1; }

  /// Rank 0, the root, reads the inputs, writes the results and keeps the log.
  bool is_root() const { return rank() == 0; }

  /// The ranks on this host, in order.
  virtual std::vector<int> LocalRanks() const { return {0}; }

  /// Replaces `values` by their sum over the ranks. Every rank gets the same bits, whatever the
  /// hosts. An AllReducer sums a device's tensors.
  virtual void AllReduce(std::span<float> /*values*/, std::string_view /*purpose*/) {}

  /// The same, for a few integers. A time-out here names the rank that is missing.
  std::vector<int64_t> SumCounts(const std::vector<int64_t>& mine, std::string_view purpose);

  /// Applies the time-out, from the latest Start, to waiting for the ranks by other means. No
  /// collective operation may come before the End.
  virtual void StartDeadline(std::string_view /*purpose*/) {}
  virtual void EndDeadline() {}

  /// To be called over and over in such a wait. A message that this rank has sent may otherwise not
  /// leave it, and keep back the rank that it is waiting for.
  virtual void MakeProgress() {}

  virtual void Send(int /*to*/, std::string_view /*bytes*/, std::string_view /*purpose*/) {}
  virtual std::string Receive(int /*from*/, std::string_view /*purpose*/) { return ""; }

  /// Gives every rank the root's bytes.
  virtual void BroadcastBytes(std::string& /*bytes*/, std::string_view /*purpose*/) {}

  // In the templates below, T is anything that a Packet carries.

  /// The root's value, for every rank.
  template <typename T>
  T Broadcast(const T& value, std::string_view purpose) {
    Packet packet;
    BroadcastBytes(packet.Put(value).bytes(), purpose);
    return packet.Take<T>();
  }

  /// Every rank's value, for the root; nothing for the others.
  template <typename T>
  std::vector<T> Gather(T mine, std::string_view purpose) {
    std::vector<T> all;
    if (!is_root()) {
      Send(0, Packet().Put(mine).bytes(), purpose);
      return all;
    }
    all.push_back(std::move(mine));
    for (int from = 1; from < size(); ++from) {
      all.push_back(Packet(Receive(from, purpose)).Take<T>());
    }
    return all;
  }

  /// Every rank's value, for every rank.
  template <typename T>
  std::vector<T> AllGather(const T& mine, std::string_view purpose) {
    Packet packet;
    for (const T& value : Gather(mine, purpose)) packet.Put(value);
    BroadcastBytes(packet.bytes(), purpose);
    std::vector<T> all(size());
    for (T& value : all) value = packet.Take<T>();
    return all;
  }

  /// The root hears from each rank in turn, so a time-out here names the one that is missing.
  void Barrier(std::string_view purpose) { AllGather(0, purpose); }

  /// Runs `work`, and returns when every rank's is done. The ranks exchange heartbeats meanwhile,
  /// so that long work is not taken for a hang. `work` must not communicate.
  void RunWithHeartbeat(std::string_view purpose, const std::function<void()>& work);

 protected:
  /// Called at each heartbeat while this rank's own work goes on, with the time that it has taken.
  virtual void OnHeartbeat(double /*seconds*/, std::string_view /*purpose*/) {}
};

}  // namespace ossicle

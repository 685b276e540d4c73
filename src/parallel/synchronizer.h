#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "device/device.h"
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

  /// Replaces `values`, a tensor of `device`, by its sum over the ranks. It takes effect in order
  /// with the device's operations. Every rank gets the same bits, whatever the hosts.
  virtual void AllReduce(Device& /*device*/, Tensor /*values*/, std::string_view /*purpose*/) {}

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

  /// Each rank's own among the root's values.
  template <typename T>
  T Scatter(std::vector<T> all, std::string_view purpose) {
    if (!is_root()) return Packet(Receive(0, purpose)).Take<T>();
    for (int to = 1; to < size(); ++to) Send(to, Packet().Put(all[to]).bytes(), purpose);
    return std::move(all[0]);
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

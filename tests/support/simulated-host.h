#pragma once

#include <cstdlib>
#include <initializer_list>
#include <utility>
#include <vector>

#include "cudasim/control.h"

namespace ossicle {

/// Starts the simulator afresh with some variables set, and again without them as it ends. It must
/// outlive the devices.
class SimulatedHost {
 public:
  using Setting = std::pair<const char*, const char*>;

  SimulatedHost(std::initializer_list<Setting> settings) : settings_(settings) {
    for (const auto& [name, value] : settings_) setenv(name, value, 1);
    unsetenv("CUDA_VISIBLE_DEVICES");
    cudasim::Reset();
  }

  SimulatedHost(const SimulatedHost&) = delete;
  SimulatedHost& operator=(const SimulatedHost&) = delete;

  ~SimulatedHost() {
    for (const auto& [name, value] : settings_) unsetenv(name);
    cudasim::Reset();
  }

 private:
  std::vector<Setting> settings_;
};

}  // namespace ossicle

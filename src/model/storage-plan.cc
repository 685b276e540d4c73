#include "model/storage-plan.h"

#include <algorithm>
#include <numeric>

namespace ossicle {
namespace {

constexpr int kUnassigned = -1;

int NumLayers(const Topology& topology) { return static_cast<int>(topology.layers().size()); }

/// A signal that nothing reads, as a fused topology has, ends with its writer.
std::vector<int> LastReaders(const Topology& topology) {
  std::vector<int> last_reader(NumLayers(topology) + 1);
  std::iota(last_reader.begin(), last_reader.end(), -1);
  for (int i = 0; i < NumLayers(topology); ++i) {
    for (const Signal input : topology.layers()[i].inputs) last_reader[input] = i;
  }
  return last_reader;
}

/// Gives each signal that has no slot a new one, which it holds from its writer to its last reader.
std::vector<int> ShareRemainingSlots(const Topology& topology, bool in_place,
                                     std::vector<int> slots) {
  const std::vector<int> last_reader = LastReaders(topology);
  const int first_shared = std::ranges::max(slots) + 1;
  std::vector<int> held_until;  // By shared slot: the last layer that reads what it holds.
  for (Signal signal = 0; signal <= NumLayers(topology); ++signal) {
    if (slots[signal] != kUnassigned) continue;
    const int writer = signal - 1;
    auto slot = std::ranges::find_if(held_until, [&](int reader) { return reader < writer; });
    if (in_place && signal > 0) {
      const Topology::Entry& entry = topology.layers()[writer];
      const Signal input = entry.inputs[0];
      if (entry.layer->WorksInPlace() && last_reader[input] == writer &&
          slots[input] >= first_shared) {
        slot = held_until.begin() + (slots[input] - first_shared);
      }
    }
    if (slot == held_until.end()) slot = held_until.emplace(slot);
    *slot = last_reader[signal];
    slots[signal] = first_shared + static_cast<int>(slot - held_until.begin());
  }
  return slots;
}

std::vector<int> NoSlots(const Topology& topology) {
  return std::vector<int>(NumLayers(topology) + 1, kUnassigned);
}

/// A line of one layer gains nothing, unless that saves more than it writes, as an LSTM does.
std::vector<bool> FindLinesToRecompute(const Topology& topology,
                                       const std::vector<bool>& needs_gradient) {
  std::vector<bool> lines(topology.line_markers().size());
  for (int i = 0; i < NumLayers(topology); ++i) {
    const Topology::Entry& entry = topology.layers()[i];
    const bool follows_in_line = i > 0 && topology.layers()[i - 1].line == entry.line;
    const bool saves_much = entry.layer->SavedPerFrame() > entry.layer->output_dim();
    if (needs_gradient[i + 1] && (follows_in_line || saves_much)) lines[entry.line] = true;
  }
  return lines;
}

}  // namespace

std::vector<int> AssignGradientSlots(const Topology& topology) {
  return ShareRemainingSlots(topology, /*in_place=*/false, NoSlots(topology));
}

std::vector<bool> FindSignalsNeedingGradients(const Topology& topology) {
  std::vector<bool> needed = {false};
  for (const Topology::Entry& entry : topology.layers()) {
    needed.push_back(entry.learns() || std::ranges::any_of(entry.inputs, [&](Signal input) {
                       return needed[input];
                     }));
  }
  return needed;
}

StoragePlan StoragePlan::ForScoring(const Topology& topology) {
  return {.value_slots = ShareRemainingSlots(topology, /*in_place=*/true, NoSlots(topology)),
          .saved_slots = std::vector<int>(NumLayers(topology)),
          .is_recomputed = std::vector<bool>(topology.line_markers().size())};
}

StoragePlan StoragePlan::ForTraining(const Topology& topology, bool recompute, Signal extra) {
  const std::vector<Topology::Entry>& layers = topology.layers();
  const std::vector<bool> needs_gradient = FindSignalsNeedingGradients(topology);
  StoragePlan plan = ForScoring(topology);
  if (recompute) plan.is_recomputed = FindLinesToRecompute(topology, needs_gradient);

  // How long a signal must last: not beyond the forward pass, through its line's Backward, or on.
  enum Life { kBrief, kWithinLine, kKept };
  std::vector<Life> lives(layers.size() + 1, kBrief);
  const auto extend = [&](Signal signal, int line) {
    const bool is_inside =
        signal > 0 && layers[signal - 1].line == line && plan.is_recomputed[line];
    lives[signal] = std::max(lives[signal], is_inside ? kWithinLine : kKept);
  };
  if (extra > 0) lives[extra] = kKept;
  for (int i = 0; i < NumLayers(topology); ++i) {
    const int line = layers[i].line;
    const BackwardReads reads = layers[i].layer->backward_reads();
    if (needs_gradient[i + 1] && reads.output) extend(i + 1, line);
    for (const Signal input : layers[i].inputs) {
      const bool enters_line = input == 0 || layers[input - 1].line != line;
      if ((needs_gradient[i + 1] && reads.inputs) || (plan.is_recomputed[line] && enters_line)) {
        extend(input, line);
      }
      // Another line could write over it before this one reads it.
      if (enters_line && lives[input] == kWithinLine) lives[input] = kKept;
    }
  }

  // The lines' insides share the lowest slots, by their place in the line.
  std::vector<int> places(layers.size());
  for (size_t i = 1; i < layers.size(); ++i) {
    places[i] = layers[i].line == layers[i - 1].line ? places[i - 1] + 1 : 0;
  }
  const int first_own = layers.empty() ? 0 : std::ranges::max(places) + 1;
  std::vector<int> slots = NoSlots(topology);
  for (Signal signal = 0; signal <= NumLayers(topology); ++signal) {
    if (lives[signal] == kKept) slots[signal] = first_own + signal;
    if (lives[signal] == kWithinLine) slots[signal] = places[signal - 1];
  }
  plan.value_slots = ShareRemainingSlots(topology, /*in_place=*/true, std::move(slots));
  for (int i = 0; i < NumLayers(topology); ++i) {
    const bool is_kept = needs_gradient[i + 1] && !plan.is_recomputed[layers[i].line];
    plan.saved_slots[i] = is_kept ? first_own + i : places[i];
  }
  return plan;
}

}  // namespace ossicle

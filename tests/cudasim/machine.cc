#include "cudasim/machine.h"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <string_view>

namespace cudasim {
namespace {

std::vector<std::string> List(const char* variable, const char* otherwise) {
  const char* value = std::getenv(variable);
  std::string_view rest = value != nullptr ? value : otherwise;
  std::vector<std::string> items;
  while (!rest.empty()) {
    items.emplace_back(rest.substr(0, rest.find(',')));
    rest.remove_prefix(std::min(rest.size(), items.back().size() + 1));
  }
  return items;
}

/// The last item of a list holds for all later cards.
std::string Setting(const char* variable, const char* otherwise, size_t card = 0) {
  const std::vector<std::string> items = List(variable, otherwise);
  return items.empty() ? otherwise : items[std::min(card, items.size() - 1)];
}

bool Names(const char* variable, int card) {
  return std::ranges::count(List(variable, ""), std::to_string(card)) > 0;
}

std::array<unsigned char, 16> Uuid(int card) {
  std::array<unsigned char, 16> uuid = {0, 0, 0, static_cast<unsigned char>(card)};
  // Slurm's pretend nodes share a host, but not their GPUs.
  if (const char* node = std::getenv("SLURMD_NODENAME")) {
    const size_t hash = std::hash<std::string_view>()(node);
    for (int i = 0; i < 6; ++i) uuid[10 + i] = hash >> (8 * i);
  }
  return uuid;
}

}  // namespace

std::string Card::UuidText() const {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text = is_slice ? "MIG" : "GPU";
  for (int i = 0; i < 16; ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += {kDigits[uuid[i] / 16], kDigits[uuid[i] % 16]};
  }
  return text;
}

std::vector<Card> InstalledCards() {
  std::vector<Card> cards(std::stoi(Setting("CUDASIM_GPUS", "1")));
  for (int number = 0; Card & card : cards) {
    const std::string capability = Setting("CUDASIM_CAPABILITY", "8.0", number);
    card = {.number = number,
            .uuid = Uuid(number),
            .major = std::stoi(capability),
            .minor = capability.back() - '0',
            .memory = std::stoul(Setting("CUDASIM_MEMORY_MB", "4096", number)) << 20,
            .exclusive = Names("CUDASIM_EXCLUSIVE", number),
            .prohibited = Names("CUDASIM_PROHIBITED", number),
            .is_slice = Names("CUDASIM_MIG", number),
            .occupied = Names("CUDASIM_OCCUPIED", number),
            .broken = Names("CUDASIM_BROKEN", number),
            .under_mps = Names("CUDASIM_MPS", number)};
    ++number;
  }
  return cards;
}

std::vector<Card> VisibleCards() {
  std::vector<Card> installed = InstalledCards();
  if (std::getenv("CUDA_VISIBLE_DEVICES") == nullptr) return installed;
  std::vector<Card> visible;
  for (const std::string& name : List("CUDA_VISIBLE_DEVICES", "")) {
    const auto is_named = [&](const Card& card) {
      // Without CUDASIM_MIG, any slice stands for the first card, as under older drivers.
      return name == std::to_string(card.number) ||
             (name.starts_with("MIG-") && card.number == 0 && List("CUDASIM_MIG", "").empty()) ||
             (name.find('-') != std::string::npos && card.UuidText().starts_with(name));
    };
    // The driver stops at the first name that it cannot resolve.
    if (std::ranges::count_if(installed, is_named) != 1) break;
    visible.push_back(*std::ranges::find_if(installed, is_named));
    std::erase_if(installed, is_named);
  }
  return visible;
}

std::optional<int> DriverVersion() {
  const std::vector<std::string> items = List("CUDASIM_DRIVER", "");
  return items.empty() ? std::nullopt : std::optional(std::stoi(items[0]));
}

}  // namespace cudasim

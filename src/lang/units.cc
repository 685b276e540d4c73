#include "lang/units.h"

#include <algorithm>

namespace ossicle {

std::vector<std::string> ReadUnits(const std::string& name) {
  const SymbolTable table = SymbolTable::Read(name);
  std::vector<std::string> units;
  for (const int id : table.Ids()) {
    if (id == 0 && table.Symbol(id) == kEpsilon) {
      throw Error(
          "{} gives {} the id 0, so it is a words.txt or a tokens.txt. Give units.txt, "
          "which lists only the units, from 1.",
          name, kEpsilon);
    }
    if (id == 0) {
      throw Error("{}: \"{}\" has the id 0, which is the blank's. List only the units, from 1.",
                  name, table.Symbol(id));
    }
    if (id != std::ssize(units) + 1) {
      throw Error("{}: no unit has the id {}. Number the {} units from 1, without gaps.", name,
                  units.size() + 1, table.size());
    }
    units.push_back(table.Symbol(id));
  }
  return units;
}

SymbolTable NumberUnits(const std::vector<std::string>& units) {
  SymbolTable table;
  for (const std::string& unit : units) table.Add(unit, table.size() + 1);
  return table;
}

void RequireSameUnits(const std::vector<std::string>& a, std::string_view a_name,
                      const std::vector<std::string>& b, std::string_view b_name) {
  if (a == b) return;
  const size_t index = std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin();
  const auto describe = [index](const std::vector<std::string>& units) {
    return index < units.size() ? fmt::format("\"{}\"", units[index]) : "missing";
  };
  throw Error(
      "{} ({} units) and {} ({} units) have different units: unit {} is {} in the first and {} in "
      "the second. Build both from the same units.txt.",
      a_name, a.size(), b_name, b.size(), index + 1, describe(a), describe(b));
}

}  // namespace ossicle

#pragma once

// Units are the phones or characters that a network tells apart. They are numbered 1..N. Unit k is
// column k of the network's output, where the blank is column 0, and token k + 1 of a graph.

#include <string>
#include <string_view>
#include <vector>

#include "lang/symbol-table.h"

namespace ossicle {

inline constexpr std::string_view kBlank = "<blk>";
inline constexpr int kBlankToken = 1;

constexpr int TokenOfUnit(int unit) { return unit + 1; }

/// Reads units.txt. Element k - 1 is the unit with the id k; the ids must be exactly 1..N.
std::vector<std::string> ReadUnits(const std::string& name);

/// The table that numbers `units` from 1.
SymbolTable NumberUnits(const std::vector<std::string>& units);

/// Throws an Error that names both lists and their first difference, unless they are equal.
void RequireSameUnits(const std::vector<std::string>& a, std::string_view a_name,
                      const std::vector<std::string>& b, std::string_view b_name);

}  // namespace ossicle

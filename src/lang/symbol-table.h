#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/error.h"

namespace ossicle {

inline constexpr std::string_view kEpsilon = "<eps>";

/// The last entry of words.txt, which marks the back-off arcs of a grammar.
inline constexpr std::string_view kBackoffSymbol = "#0";

/// A one-to-one map between symbols and non-negative ids, as in words.txt and tokens.txt.
class SymbolTable {
 public:
  /// Reads "symbol id" lines, in any order. Symbols are put in Unicode's composed form.
  static SymbolTable Read(const std::string& name);

  /// Writes the symbols in the order of their ids.
  void Write(const std::string& name) const;

  /// Throws an Error if the symbol or the id is taken.
  void Add(std::string_view symbol, int id);

  /// The symbol's id. A new symbol gets the id after the largest.
  int FindOrAdd(std::string_view symbol);

  std::optional<int> Find(std::string_view symbol) const;

  /// Throws an Error if no symbol has this id.
  const std::string& Symbol(int id) const;

  /// In ascending order.
  std::vector<int> Ids() const;

  /// The number of symbols.
  int size() const { return static_cast<int>(ids_.size()); }

  /// What messages call this table: the file that it was read from.
  const std::string& name() const { return name_; }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::string name_ = "the symbol table";
  std::unordered_map<std::string, int, Hash, std::equal_to<>> ids_;
  std::unordered_map<int, std::string> symbols_;
  int largest_id_ = -1;
};

/// Reads a words.txt. Throws an Error if the file is a tokens.txt or a units.txt instead.
SymbolTable ReadWords(const std::string& name);

}  // namespace ossicle

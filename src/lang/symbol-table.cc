#include "lang/symbol-table.h"

#include <algorithm>
#include <limits>

#include "base/text.h"
#include "io/input.h"
#include "io/output.h"
#include "lang/units.h"

namespace ossicle {

SymbolTable SymbolTable::Read(const std::string& name) {
  SymbolTable table;
  table.name_ = name;
  Input input(name);
  LineReader lines(input.stream(), input.name());
  lines.ForEach([&](std::string_view line) {
    std::vector<std::string_view> fields = SplitFields(line);
    if (fields.size() != 2) fields = SplitSymbols(lines.untrimmed_line());
    if (fields.size() != 2) {
      throw Error("a line must hold a symbol and its id, not \"{}\".", Excerpt(line));
    }
    table.Add(Compose(fields[0]), Parse<int>(fields[1], "an id"));
  });
  if (table.size() == 0) throw Error("{} is empty. It must hold lines of \"symbol id\".", name);
  return table;
}

void SymbolTable::Write(const std::string& name) const {
  Output output(name);
  for (const int id : Ids()) output.stream() << Symbol(id) << ' ' << id << '\n';
  output.Commit();
}

void SymbolTable::Add(std::string_view symbol, int id) {
  if (id < 0 || id == std::numeric_limits<int>::max()) {
    throw Error("the id {} of \"{}\" is out of range. Ids count up from 0.", id, symbol);
  }
  if (const std::optional<int> other = Find(symbol)) {
    throw Error("\"{}\" is listed twice, with the ids {} and {}. Keep one.", symbol, *other, id);
  }
  if (const auto [other, is_new] = symbols_.emplace(id, symbol); !is_new) {
    throw Error(R"("{}" and "{}" both have the id {}. Give each its own.)", other->second, symbol,
                id);
  }
  ids_.emplace(symbol, id);
  largest_id_ = std::max(largest_id_, id);
}

int SymbolTable::FindOrAdd(std::string_view symbol) {
  if (const std::optional<int> id = Find(symbol)) return *id;
  Add(symbol, largest_id_ + 1);
  return largest_id_;
}

std::optional<int> SymbolTable::Find(std::string_view symbol) const {
  const auto entry = ids_.find(symbol);
  if (entry == ids_.end()) return std::nullopt;
  return entry->second;
}

const std::string& SymbolTable::Symbol(int id) const {
  const auto entry = symbols_.find(id);
  if (entry == symbols_.end()) {
    throw Error("{} has no symbol with the id {}. Check that it belongs with the other inputs.",
                name_, id);
  }
  return entry->second;
}

std::vector<int> SymbolTable::Ids() const {
  std::vector<int> ids;
  ids.reserve(symbols_.size());
  for (const auto& entry : symbols_) ids.push_back(entry.first);
  std::sort(ids.begin(), ids.end());
  return ids;
}

SymbolTable ReadWords(const std::string& name) {
  SymbolTable table = SymbolTable::Read(name);
  if (table.Find(kBlank) == kBlankToken) {
    throw Error("{} lists tokens, not words: it has {}. Give the graph's words.txt.", name, kBlank);
  }
  if (table.Ids().front() != 0) {
    throw Error("{} has no id 0, so it lists units, not words. Give the graph's words.txt.", name);
  }
  return table;
}

}  // namespace ossicle

#pragma once

#include <optional>
#include <string>

#include "io/table-writer.h"

namespace ossicle {

/// A table that is written only if it has a wspecifier.
class OptionalTable {
 public:
  explicit OptionalTable(const std::string& wspecifier) {
    if (!wspecifier.empty()) writer_.emplace(wspecifier);
  }

  bool is_open() const { return writer_.has_value(); }

  template <typename T>
  void Write(const std::string& key, const T& value) {
    if (writer_) writer_->Write(key, value);
  }

  void Commit() {
    if (writer_) writer_->Commit();
  }

 private:
  std::optional<TableWriter> writer_;
};

}  // namespace ossicle

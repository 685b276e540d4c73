#pragma once

// Text in columns, for a terminal, on which a Chinese character is twice as wide as a letter.

#include <string>
#include <vector>

namespace ossicle {

using Cells = std::vector<std::string>;

/// Sets the first `num_names` columns flush left, and the others flush right.
std::string Tabulate(const std::vector<Cells>& rows, size_t num_names);

/// Transcripts one above another, each after its label, and a line of marks, folded to fit. A
/// column has a token for each label, which is shown as stars if it is empty, and then a mark.
std::string ShowAligned(const Cells& labels, const std::vector<Cells>& columns);

}  // namespace ossicle

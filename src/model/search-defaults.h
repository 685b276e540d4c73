#pragma once

// Model::search_defaults holds the search options that were tuned for each graph, as a
// configuration in sections:
//
//   # graph 600010-2035996191 exp/graph
//   --acoustic-scale=1.2
//   --beam=15
//
// A heading has the graph's fingerprint, and where the graph was. The first section, which needs no
// heading, also serves every graph that has none of its own.

#include <string>
#include <string_view>

namespace ossicle {

/// The options among `defaults` for a graph directory, one a line. There may be none.
std::string SearchDefaultsFor(std::string_view defaults, const std::string& graph_dir);

/// `defaults`, with `options` as the section of a graph directory. A graph that was built in the
/// place of the first one becomes the first. Throws an Error if there is no such graph.
std::string WithSearchDefaults(std::string_view defaults, const std::string& graph_dir,
                               std::string_view options);

}  // namespace ossicle

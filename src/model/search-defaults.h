#pragma once

// Model::search_defaults holds the search options that were tuned for each graph, as a
// configuration in sections:
//
//   # graph 600010-2035996191 graph@5c1e07d2
//   --acoustic-scale=1.2
//   --beam=15
//
// A heading has the graph's fingerprint, and its folder's name with a checksum of its path. The
// first section, which needs no heading, also serves every graph that has none of its own.

#include <string>
#include <string_view>

namespace ossicle {

/// The options among `defaults` for a graph directory, one a line. There may be none. With no
/// directory, they are the first section's.
std::string SearchDefaultsFor(std::string_view defaults, const std::string& graph_dir);

/// `defaults`, with `options` as the section of a graph directory. It replaces a first section with
/// no heading, and a graph that was built in the place of the first one becomes the first. Throws
/// an Error if there is no such graph.
std::string WithSearchDefaults(std::string_view defaults, const std::string& graph_dir,
                               std::string_view options);

/// `defaults`, with those weights of prefix search that it lacks and `old_defaults` has. They suit
/// the network, so a setting for a graph must not erase them. Empty defaults stay empty.
std::string KeepLmWeights(std::string_view old_defaults, std::string_view defaults);

/// What outlasts a change of the weights: that a network needs no priors and, if it
/// `keeps_language`, its weights of prefix search. What was tuned for a graph does not.
std::string UntunedSearchDefaults(std::string_view defaults, bool keeps_language = true);

}  // namespace ossicle

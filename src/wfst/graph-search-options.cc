#include "wfst/graph-search-options.h"

namespace ossicle {

void GraphSearchOptions::Register(Options& options) {
  options.Add("acoustic-scale", &acoustic_scale, "Weight of the scores against the graph's costs.");
  options.Add("beam", &beam, "Drop paths that cost this much more than the best. Wider is slower.");
  options.Add("max-active", &max_active, "Narrow the beam to keep at most this many states.");
  options.Add("min-active", &min_active, "Widen the beam to keep at least this many states.");
  options.Add("beam-delta", &beam_delta,
              "Slack on a beam that --max-active or --min-active has set.");
  options.Add("blank-skip", &blank_skip,
              "Search only the first of a run of frames whose blank has a probability above "
              "this, such as 0.98. 0 searches every frame.");
  options.Add("word-ins-penalty", &word_penalty,
              "A cost for each word, added to the graph's. Raise it if insertions outnumber "
              "deletions.");
  options.AddIgnored("hash-ratio", "states are indexed directly.");
}

void GraphSearchOptions::Check() const {
  RequireAtLeast("--acoustic-scale", acoustic_scale, 0);
  if (!(beam > 0)) throw Error("--beam must be above 0, not {}.", beam);
  RequireAtLeast("--max-active", max_active, 1);
  RequireAtLeast("--min-active", min_active, 0);
  RequireAtLeast("--beam-delta", beam_delta, 0);
  RequireInRange("--blank-skip", blank_skip, 0, 1);
  RequireInRange("--word-ins-penalty", word_penalty, 0, 1000);
}

}  // namespace ossicle

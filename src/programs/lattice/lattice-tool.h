#pragma once

// What the lattice programs share. The loops are not templates, so they are compiled once.

#include <functional>
#include <string>

#include "base/options.h"
#include "base/tally.h"
#include "lattice/paths.h"

namespace ossicle {

/// --acoustic-scale, and those of its companions that Kaldi's program of the same name has.
struct ScaleOptions {
  bool has_lm_scale = false;
  bool has_inverse = false;
  float lm_scale = 1;
  float acoustic_scale = 1;
  float inv_acoustic_scale = 1;
  float factor = 1;

  void Register(Options& options);

  /// Throws an Error if the options conflict.
  LatticeScales ToLatticeScales() const;
};

/// Throws an Error that names the option, unless its value is finite.
void RequireFinite(std::string_view option, float value);

/// As ForEachEntry, but a lattice without a path is skipped.
Tally ForEachLattice(const std::string& rspecifier,
                     const std::function<void(const std::string& key, Lattice&)>& action);

/// Writes each lattice as `change` leaves it. One that comes without a path is passed on.
Tally ChangeLattices(const std::string& rspecifier, const std::string& wspecifier,
                     const std::function<void(const std::string& key, Lattice&)>& change,
                     bool write_compact = true);

/// Throws a Skip if the lattice has several paths.
LatticePath OnlyPath(const Lattice& lattice);

/// "START DURATION". Both ends are rounded, so that words which touch do not come to overlap.
std::string CtmTimes(double begin_seconds, double end_seconds, int digits);

inline constexpr const char* kWriteCompactHelp =
    "Write Kaldi's CompactLattice, and not the plain Lattice with an arc for each frame.";

}  // namespace ossicle

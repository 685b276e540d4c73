#include "programs/lattice/lattice-tool.h"

#include <cmath>

#include "io/table-loop.h"
#include "lattice/lattice-codec.h"

namespace ossicle {

void ScaleOptions::Register(Options& options) {
  options.Add("acoustic-scale", &acoustic_scale, "Weight of the acoustic costs.");
  options.Add("ascale-factor", &factor, "Multiplies the acoustic scale, as in EESEN.");
  if (has_inverse) {
    options.Add("inv-acoustic-scale", &inv_acoustic_scale,
                "Divide the acoustic costs by this, in place of --acoustic-scale.");
  }
  if (has_lm_scale) options.Add("lm-scale", &lm_scale, "Weight of the graph's costs.");
}

LatticeScales ScaleOptions::ToLatticeScales() const {
  RequireFinite("--acoustic-scale", acoustic_scale);
  RequireFinite("--ascale-factor", factor);
  RequireFinite("--lm-scale", lm_scale);
  if (!std::isfinite(1 / inv_acoustic_scale)) {
    throw Error("--inv-acoustic-scale cannot be {}.", inv_acoustic_scale);
  }
  if (acoustic_scale != 1 && inv_acoustic_scale != 1) {
    throw Error("give --acoustic-scale or --inv-acoustic-scale, not both.");
  }
  return {.lm_scale = lm_scale, .acoustic_scale = acoustic_scale / inv_acoustic_scale * factor};
}

void RequireFinite(std::string_view option, float value) {
  if (!std::isfinite(value)) throw Error("{} cannot be {}.", option, value);
}

Tally ForEachLattice(const std::string& rspecifier,
                     const std::function<void(const std::string&, Lattice&)>& action) {
  return ForEachEntry<Lattice>(rspecifier, [&](const std::string& key, Lattice& lattice) {
    if (lattice.empty()) throw Skip("empty", "its lattice has no path.");
    action(key, lattice);
  });
}

Tally ChangeLattices(const std::string& rspecifier, const std::string& wspecifier,
                     const std::function<void(const std::string&, Lattice&)>& change,
                     bool write_compact) {
  return MapTable<Lattice>(rspecifier, wspecifier, [&](const std::string& key, Lattice& lattice) {
    if (!lattice.empty()) change(key, lattice);
    return LatticeInForm{lattice, write_compact};
  });
}

LatticePath OnlyPath(const Lattice& lattice) {
  LatticePath path = ShortestPath(lattice, {});
  if (path.arcs.size() == lattice.arcs().size()) return path;
  throw Skip("with several paths",
             "it has several paths. Use lattice-1best or lattice-to-nbest first.");
}

std::string CtmTimes(double begin_seconds, double end_seconds, int digits) {
  const double scale = std::pow(10, digits);
  const double begin = std::round(begin_seconds * scale);
  const double end = std::round(end_seconds * scale);
  return fmt::format("{:.{}f} {:.{}f}", begin / scale, digits, (end - begin) / scale, digits);
}

}  // namespace ossicle

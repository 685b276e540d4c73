#include "feat/feature-config.h"

#include <algorithm>
#include <array>
#include <optional>
#include <sstream>
#include <utility>
#include <vector>

#include "base/line-reader.h"
#include "base/text.h"

namespace ossicle {
namespace {

// In the order of FeatureKind.
constexpr std::array<std::string_view, 4> kKindNames = {"fbank", "mfcc", "spectrogram", "waveform"};

std::string_view NameOf(FeatureKind kind) { return kKindNames[static_cast<int>(kind)]; }

std::optional<FeatureKind> FindKind(const std::string& text, const std::string& name) {
  std::istringstream stream(text);
  LineReader lines(stream, name);
  if (lines.Next() && lines.line().starts_with('#')) {
    const auto* found = std::ranges::find(kKindNames, Trim(lines.line().substr(1)));
    if (found != kKindNames.end()) return static_cast<FeatureKind>(found - kKindNames.begin());
  }
  return std::nullopt;
}

FeatureKind KindOf(const std::string& text, const std::string& name) {
  if (const std::optional<FeatureKind> kind = FindKind(text, name)) return *kind;
  throw Error(
      "{} does not say how its features were computed. Give --feature-config a file of "
      "\"# fbank\", \"# mfcc\" or \"# spectrogram\" and then that program's options, as is "
      "feats.conf in a data directory.",
      name);
}

/// Every setting, one to a line, in a form that is the same wherever the features are.
std::string CanonicalSettings(FeatureOptions features) {
  const FeatureOptions defaults(features.kind);
  features.dither = defaults.dither;
  features.seed = defaults.seed;
  features.channel = defaults.channel;
  features.min_duration = defaults.min_duration;
  features.allow_downsample = features.allow_upsample = false;

  if (features.center_frames) features.snip_edges = defaults.snip_edges;
  if (const int size = std::exchange(features.fft_size, 0); size != 0) {
    features.round_to_power_of_two = defaults.round_to_power_of_two;
    if (size != features.FftSize()) features.fft_size = size;
  }
  const float nyquist = features.sample_frequency / 2;
  if (features.high_freq == nyquist) features.high_freq = 0;
  if (features.high_freq != 0) features.high_freq = features.HighFreq();
  if (features.vtln_high < 0) features.vtln_high += nyquist;
  if (features.vtln_warp == 1) features.vtln_low = features.vtln_high = 0;
  if (features.num_bins == features.FftSize() / 2 + 1) features.num_bins = 0;
  if (features.window != WindowType::kBlackman) features.blackman_coeff = defaults.blackman_coeff;
  if (!features.use_energy) {
    features.raw_energy = defaults.raw_energy;
    features.energy_floor = defaults.energy_floor;
    if (features.kind == FeatureKind::kFbank) features.htk_compat = false;
  }
  if (!features.add_pitch) {
    features.pitch = defaults.pitch;
    features.pitch_features = defaults.pitch_features;
  }

  Options options;
  features.Register(options);
  return options.ToConfig();
}

}  // namespace

FeatureOptions ParseFeatureConfig(const std::string& text, const std::string& name) {
  FeatureOptions features(KindOf(text, name));
  Options options;
  features.Register(options);
  for (const char* option : {"vtln-map", "utt2spk", "write-utt2dur", "print-args", "verbose"}) {
    options.AddIgnored(option, "it concerns one run of the program.");
  }
  std::istringstream stream(text);
  options.ReadConfig(stream, name);
  return features;
}

bool IsFeatureConfig(const std::string& text) {
  try {
    ParseFeatureConfig(text, "");
    return true;
  } catch (const Error&) {
    return false;
  }
}

bool IsWaveformConfig(const std::string& text) {
  return FindKind(text, "the features' configuration") == FeatureKind::kWaveform;
}

FeatureOptions FeatureOptionsOrDefault(const std::string& text) {
  return IsFeatureConfig(text) ? ParseFeatureConfig(text, "") : FeatureOptions(FeatureKind::kFbank);
}

void RequireSameFeatures(const std::string& config, const std::string& name,
                         const std::string& other, const std::string& other_name) {
  const FeatureOptions ours = ParseFeatureConfig(config, name);
  const FeatureOptions theirs = ParseFeatureConfig(other, other_name);
  std::vector<std::string> our_settings;
  std::vector<std::string> their_settings;
  if (ours.kind != theirs.kind) {
    our_settings.emplace_back(NameOf(ours.kind));
    their_settings.emplace_back(NameOf(theirs.kind));
  } else {
    std::istringstream our_lines(CanonicalSettings(ours));
    std::istringstream their_lines(CanonicalSettings(theirs));
    for (std::string a, b; std::getline(our_lines, a) && std::getline(their_lines, b);) {
      if (a == b) continue;
      our_settings.push_back(a);
      their_settings.push_back(b);
    }
  }
  if (our_settings.empty()) return;
  throw Error("the features differ: {} has {}, but {} has {}. Make them with the same settings.",
              name, Join(our_settings, " "), other_name, Join(their_settings, " "));
}

}  // namespace ossicle

#include "feat/pitch-options.h"

#include <cmath>

namespace ossicle {

void PitchOptions::Register(Options& options) {
  options.Add("sample-frequency", &sample_frequency, "Sample rate of the audio, in Hz.");
  options.Add("frame-length", &frame_length_ms, "Milliseconds in a frame.");
  options.Add("frame-shift", &frame_shift_ms, "Milliseconds from one frame to the next.");
  options.Add("snip-edges", &snip_edges,
              "Keep only frames that lie wholly inside the audio. If false, there is one frame "
              "for each shift.");
  options.Add("preemphasis-coefficient", &preemphasis,
              "Share of the previous sample to subtract from each.");
  RegisterSearch(options);

  const std::string offline = "pitch is tracked over whole utterances.";
  options.AddRefused("frames-per-chunk", "0", offline);
  options.AddRefused("nccf-ballast-online", "false", offline);
  options.AddRefused("simulate-first-pass-online", "false", offline);
  options.AddIgnored("max-frames-latency", "it concerns Kaldi's online decoders.");
  options.AddIgnored("recompute-frame", "it concerns Kaldi's online decoders.");
}

void PitchOptions::RegisterAsAddition(Options& options) {
  options.Add("pitch-frame-length", &frame_length_ms, "Pitch: milliseconds in a frame.");
  options.Add("pitch-preemphasis-coefficient", &preemphasis,
              "Pitch: share of the previous sample to subtract from each.");
  RegisterSearch(options);
}

void PitchOptions::RegisterSearch(Options& options) {
  options.Add("min-f0", &min_f0, "Lowest pitch to look for, in Hz.");
  options.Add("max-f0", &max_f0, "Highest pitch to look for, in Hz.");
  options.Add("soft-min-f0", &soft_min_f0, "Pitches lose weight as they near this, in Hz.");
  options.Add("delta-pitch", &delta_pitch, "Relative step from one candidate pitch to the next.");
  options.Add("penalty-factor", &penalty_factor, "Cost of a squared change in log pitch.");
  options.Add("nccf-ballast", &nccf_ballast, "The higher, the less quiet frames steer the pitch.");
  options.Add("resample-frequency", &resample_frequency, "Rate that pitch is tracked at, in Hz.");
  options.Add("lowpass-cutoff", &lowpass_cutoff, "Highest frequency that pitch is found from.");
  options.Add("lowpass-filter-width", &lowpass_filter_width,
              "Zero crossings on each side of that filter.");
  options.Add("upsample-filter-width", &upsample_filter_width,
              "The same, of the filter that interpolates between pitch lags.");
}

void PitchOptions::Check() const {
  RequireInRange("--sample-frequency", sample_frequency, 100, 1e7);
  RequireInRange("--resample-frequency", resample_frequency, 100, 48000);
  if (std::floor(sample_frequency) != sample_frequency ||
      std::floor(resample_frequency) != resample_frequency) {
    throw Error("pitch needs whole numbers for --sample-frequency and --resample-frequency.");
  }
  RequireInRange("--lowpass-cutoff", lowpass_cutoff, 10,
                 std::fmin(sample_frequency, resample_frequency) / 2);
  RequireInRange("--lowpass-filter-width", lowpass_filter_width, 1, 100);
  RequireInRange("--upsample-filter-width", upsample_filter_width, 1, 100);
  RequireInRange("--frame-shift", frame_shift_ms, 1000 / resample_frequency, 1000);
  RequireInRange("the pitch's frame length", frame_length_ms, 2000 / resample_frequency, 1000);
  RequireInRange("the pitch's pre-emphasis", preemphasis, 0, 1);
  RequireInRange("--max-f0", max_f0, 10, 2 * resample_frequency / (upsample_filter_width + 2));
  RequireInRange("--min-f0", min_f0, 10, max_f0);
  RequireInRange("--soft-min-f0", soft_min_f0, 0, min_f0);
  RequireInRange("--delta-pitch", delta_pitch, 0.0005, 1);
  RequireInRange("--penalty-factor", penalty_factor, 1e-6, 1e6);
  RequireInRange("--nccf-ballast", nccf_ballast, 0, 1e12);
}

void PitchFeatureOptions::Register(Options& options) {
  options.Add("add-pov-feature", &add_pov_feature,
              "Write a measure of voicing, which falls as the pitch becomes clear.");
  options.Add("add-normalized-log-pitch", &add_normalized_log_pitch,
              "Write the log pitch, less its mean over the voiced frames nearby.");
  options.Add("add-delta-pitch", &add_delta_pitch, "Write the slope of the log pitch.");
  options.Add("add-raw-log-pitch", &add_raw_log_pitch, "Write the log pitch itself.");
  options.Add("pov-scale", &pov_scale, "Factor of the measure of voicing.");
  options.Add("pov-offset", &pov_offset, "Added to it afterwards.");
  options.Add("pitch-scale", &pitch_scale, "Factor of the normalised log pitch.");
  options.Add("normalization-left-context", &normalization_left_context,
              "Earlier frames in the mean of the log pitch.");
  options.Add("normalization-right-context", &normalization_right_context, "Later frames in it.");
  options.Add("delta-pitch-scale", &delta_pitch_scale, "Factor of the pitch's slope.");
  options.Add("delta-pitch-noise-stddev", &delta_pitch_noise_stddev,
              "Noise to add to that slope first, to hide the steps between pitches.");
  options.Add("delta-window", &delta_window, "Frames on each side from which it is found.");
}

void PitchFeatureOptions::Check() const {
  if (Dim() == 0)
    throw Error("all four pitch features are off. Give --add-pov-feature or another.");
  RequireInRange("--normalization-left-context", normalization_left_context, 0, 1e5);
  RequireInRange("--normalization-right-context", normalization_right_context, 0, 1e5);
  RequireInRange("--delta-pitch-noise-stddev", delta_pitch_noise_stddev, 0, 1);
  RequireInRange("--delta-window", delta_window, 1, 100);
}

}  // namespace ossicle

#include "feat/feature-options.h"

#include <bit>

namespace ossicle {
namespace {

constexpr int kMaxFrameLength = 1 << 16;

}  // namespace

FeatureOptions::FeatureOptions(FeatureKind kind)
    : kind(kind), use_energy(kind == FeatureKind::kMfcc || kind == FeatureKind::kSpectrogram) {
  if (kind != FeatureKind::kWaveform) return;
  dither = 0;
  full_scale = 1;
}

void FeatureOptions::Register(Options& options) {
  options.Add("sample-frequency", &sample_frequency,
              "Sample rate that features are made at, in Hz.");
  options.Add("allow-downsample", &allow_downsample, "Resample audio whose rate is higher.");
  options.Add("allow-upsample", &allow_upsample, "Resample audio whose rate is lower.");
  options.Add("channel", &channel, "Channel to use, from 0. With -1, all are mixed.");
  options.Add("min-duration", &min_duration, "Skip recordings of fewer seconds than this.");
  options.Add("dither", &dither,
              "Standard deviation of the noise added to each sample, on the 16-bit scale.");
  options.Add("seed", &seed, "With the utterance's id, decides the dither.");
  options.Add("full-scale", &full_scale,
              "Value of a sample at full scale. With 1, samples lie between -1 and 1.");
  if (kind != FeatureKind::kWaveform) RegisterFrames(options);
  if (kind != FeatureKind::kFbank) return;
  options.Add("add-pitch", &add_pitch,
              "Append Kaldi's pitch features. The remaining options concern only those.");
  pitch.RegisterAsAddition(options);
  pitch_features.Register(options);
}

void FeatureOptions::RegisterFrames(Options& options) {
  options.Add("frame-length", &frame_length_ms, "Milliseconds in a frame.");
  options.Add("frame-shift", &frame_shift_ms, "Milliseconds from one frame to the next.");
  options.Add("snip-edges", &snip_edges,
              "Keep only frames that lie wholly inside the audio. If false, there is one frame "
              "for each shift, and the audio is mirrored at its ends.");
  options.Add("center-frames", &center_frames,
              "In place of --snip-edges: centre a frame on the start of each whole shift, and pad "
              "the audio with zeros.");
  options.Add("remove-dc-offset", &remove_dc_offset, "Centre each frame's samples on zero.");
  options.Add("preemphasis-coefficient", &preemphasis,
              "Share of the previous sample to subtract from each.");
  options.Add("preemphasize-signal", &preemphasize_signal,
              "Pre-emphasise the whole signal before it is framed, and not each frame alone.");
  options.AddChoice("window-type", &window,
                    {{"povey", WindowType::kPovey},
                     {"hamming", WindowType::kHamming},
                     {"hanning", WindowType::kHanning},
                     {"sine", WindowType::kSine},
                     {"blackman", WindowType::kBlackman},
                     {"rectangular", WindowType::kRectangular}},
                    "Taper of each frame.");
  options.Add("blackman-coeff", &blackman_coeff, "Constant term of the Blackman window.");
  options.Add("round-to-power-of-two", &round_to_power_of_two,
              "Pad each frame with zeros to a power of two.");
  options.Add("fft-size", &fft_size, "If not 0, pad each frame to so many samples instead.");

  if (kind == FeatureKind::kSpectrogram) {
    options.Add("num-bins", &num_bins, "Keep only so many of the lowest bins; 0 keeps all.");
    options.Add(
        "return-raw-fft", &raw_fft,
        "Write the transform itself: the first and last bins, which are real, then the real "
        "and imaginary part of each between.");
  } else {
    RegisterFilters(options);
  }
  options.Add("raw-energy", &raw_energy, "Measure energy before pre-emphasis and the window.");
  options.Add("energy-floor", &energy_floor, "Least energy of a frame, before the logarithm.");
  options.Add("subtract-mean", &subtract_mean, "Centre each column within the utterance.");

  options.AddRefused("output-format", "kaldi", "features are written as Kaldi matrices.");
  options.AddIgnored("max-feature-vectors", "it concerns Kaldi's online decoders.");
}

void FeatureOptions::RegisterFilters(Options& options) {
  options.Add("num-mel-bins", &num_mel_bins, "Number of mel filters.");
  options.AddChoice("mel-filters", &mel_filters,
                    {{"kaldi", MelFilterType::kKaldi}, {"slaney", MelFilterType::kSlaney}},
                    "Kaldi's filters have equal heights. Slaney's, as in librosa, have equal "
                    "areas, and are evenly spaced below 1 kHz.");
  options.Add("log-offset", &log_offset,
              "If not 0, add this to each filter's output before the logarithm, in place of a "
              "floor.");
  options.Add("low-freq", &low_freq, "Lower edge of the first filter, in Hz.");
  options.Add("high-freq", &high_freq,
              "Upper edge of the last filter, in Hz. Zero or less counts from half the rate.");
  options.Add("vtln-warp", &vtln_warp,
              "Vocal-tract warp: the filters' frequencies are divided by it.");
  options.Add("vtln-low", &vtln_low, "Frequency below which the warp fades out, in Hz.");
  options.Add("vtln-high", &vtln_high,
              "Frequency above which the warp fades out. Below zero counts from half the rate.");

  if (kind == FeatureKind::kMfcc) {
    options.Add("num-ceps", &num_ceps, "Number of cepstra, counting the zeroth.");
    options.Add("cepstral-lifter", &cepstral_lifter, "Length of the sine lifter; 0 turns it off.");
    options.Add("use-energy", &use_energy, "Put the log energy in place of the zeroth cepstrum.");
    options.Add("htk-compat", &htk_compat,
                "Move the first column to the end and, if it is a cepstrum, scale it by root 2.");
  } else {
    options.Add("use-log-fbank", &use_log_fbank, "Take the logarithm of each filter's output.");
    options.Add("use-power", &use_power, "Filter the power spectrum, not the magnitudes.");
    options.Add("use-energy", &use_energy, "Add the log energy as a first column.");
    options.Add("htk-compat", &htk_compat, "Make the energy the last column.");
  }
  options.AddIgnored("debug-mel", "the filters are not printed.");
}

void FeatureOptions::Check() const {
  RequireInRange("--sample-frequency", sample_frequency, 1, 1e7);
  RequireAtLeast("--channel", channel, -1);
  RequireInRange("--dither", dither, 0, 32768);
  RequireInRange("--full-scale", full_scale, 1, 32768);
  if (kind != FeatureKind::kWaveform) CheckFrames();
  if (add_pitch) CheckPitch();
}

void FeatureOptions::CheckFrames() const {
  const double sample_ms = 1000.0 / sample_frequency;
  RequireInRange("--frame-length", frame_length_ms, 4 * sample_ms, kMaxFrameLength * sample_ms);
  RequireInRange("--frame-shift", frame_shift_ms, 0, kMaxFrameLength * sample_ms);
  if (FrameShift() == 0) {
    throw Error("--frame-shift={} is less than a sample. It is in milliseconds.", frame_shift_ms);
  }
  if (fft_size != 0 &&
      (fft_size < FrameLength() || fft_size > kMaxFrameLength || fft_size % 2 != 0)) {
    throw Error("--fft-size must be an even number from the {} samples of a frame to {}, not {}.",
                FrameLength(), kMaxFrameLength, fft_size);
  }
  if (FftSize() % 2 != 0) {
    throw Error("--round-to-power-of-two=false needs an even number of samples in a frame, not {}.",
                FrameLength());
  }
  RequireInRange("--preemphasis-coefficient", preemphasis, 0, 1);
  if (kind != FeatureKind::kSpectrogram) return CheckFilters();
  if (num_bins < 0 || num_bins > FftSize() / 2 + 1) {
    throw Error("--num-bins={} is not within the {} bins of a frame. Change it or --frame-length.",
                num_bins, FftSize() / 2 + 1);
  }
  if (num_bins > 0 && raw_fft) throw Error("give --num-bins or --return-raw-fft, not both.");
}

void FeatureOptions::CheckFilters() const {
  RequireInRange("--num-mel-bins", num_mel_bins, 3, kMaxFrameLength);
  if (log_offset != 0) RequireInRange("--log-offset", log_offset, 1e-30, 1e30);
  if (low_freq < 0 || HighFreq() <= low_freq || HighFreq() > sample_frequency / 2) {
    throw Error(
        "--low-freq and --high-freq give {} to {} Hz, which is not a band within 0 to {} Hz, half "
        "of --sample-frequency.",
        low_freq, HighFreq(), sample_frequency / 2);
  }
  if (kind == FeatureKind::kMfcc && (num_ceps < 1 || num_ceps > num_mel_bins)) {
    throw Error("--num-ceps must be from 1 to --num-mel-bins, which is {}, not {}.", num_mel_bins,
                num_ceps);
  }
}

void FeatureOptions::CheckPitch() const {
  const PitchOptions complete = Pitch();
  complete.Check();
  pitch_features.Check();
  if (FrameShift() * double{pitch.resample_frequency} !=
      complete.FrameShift() * double{sample_frequency}) {
    throw Error(
        "pitch would drift from the filterbanks, since --frame-shift={} is not a whole number of "
        "samples at both {} and {} Hz. Change it, --sample-frequency or --resample-frequency.",
        frame_shift_ms, sample_frequency, pitch.resample_frequency);
  }
}

int FeatureOptions::FftSize() const {
  if (fft_size != 0) return fft_size;
  const unsigned length = FrameLength();
  return static_cast<int>(round_to_power_of_two ? std::bit_ceil(length) : length);
}

PitchOptions FeatureOptions::Pitch() const {
  PitchOptions complete = pitch;
  complete.sample_frequency = sample_frequency;
  complete.frame_shift_ms = frame_shift_ms;
  complete.snip_edges = snip_edges && !center_frames;
  return complete;
}

int FeatureOptions::SpectralDim() const {
  if (kind == FeatureKind::kWaveform) return 1;
  if (kind == FeatureKind::kFbank) return num_mel_bins + (use_energy ? 1 : 0);
  if (kind == FeatureKind::kMfcc) return num_ceps;
  if (raw_fft) return FftSize();
  return num_bins > 0 ? num_bins : FftSize() / 2 + 1;
}

}  // namespace ossicle

#include "augment/augment-options.h"

#include <cmath>

namespace ossicle {

void DistortionOptions::Register(Options& options) {
  options.Add("reverb-prob", &reverb_probability, "Chance that an utterance is reverberated.");
  options.Add("impulse-responses", &impulse_responses,
              "A folder or wav.scp of rooms' impulse responses. Without it they are synthetic.");
  options.Add("noise-prob", &noise_probability, "Chance that noise is added to an utterance.");
  options.Add("noises", &noises,
              "A folder or wav.scp of recordings of noise. Without it the noise is synthetic.");
  options.Add("babble-share", &babble_share,
              "Share of the noises that are instead a babble of several other utterances.");
  options.Add("min-snr", &min_snr, "Lowest ratio of an utterance's power to its noise's, in dB.");
  options.Add("max-snr", &max_snr, "The highest.");
  options.Add("telephone-prob", &telephone_probability,
              "Chance that an utterance is cut to the band from 300 to 3400 Hz.");
}

void DistortionOptions::Check() const {
  RequireInRange("--reverb-prob", reverb_probability, 0, 1);
  RequireInRange("--noise-prob", noise_probability, 0, 1);
  RequireInRange("--babble-share", babble_share, 0, 1);
  RequireInRange("--telephone-prob", telephone_probability, 0, 1);
  RequireInRange("--min-snr", min_snr, -30, 100);
  RequireInRange("--max-snr", max_snr, -30, 100);
  if (min_snr > max_snr) {
    throw Error("--min-snr={} is above --max-snr={}. Give both.", min_snr, max_snr);
  }
  if (!impulse_responses.empty() && reverb_probability == 0) {
    throw Error("--impulse-responses would go unused. Give --reverb-prob too, such as 0.3.");
  }
  if ((!noises.empty() || babble_share > 0) && noise_probability == 0) {
    throw Error("{} would go unused. Give --noise-prob too, such as 0.5.",
                noises.empty() ? "--babble-share" : "--noises");
  }
}

void AugmentOptions::Register(Options& options) {
  options.Add("perturb-tempo", &tempo, "Change the tempo by up to this share, such as 0.1.");
  options.Add("perturb-warp", &warp, "Stretch the frequency bands by up to this share.");
  options.Add(
      "perturb-speed", &speed,
      "Change tempo and pitch together by up to this share, as a faster tape does. Audio is "
      "resampled, and stored features are stretched.");
  options.Add("perturb-gain", &gain,
              "Add a level and a tilt over the bands, each of up to this, to normalised features.");
  options.Add("freq-masks", &num_frequency_masks, "SpecAugment: frequency masks an utterance.");
  options.Add("freq-mask-width", &frequency_mask_width, "The most bands in one.");
  options.Add("time-masks", &time_masks_per_100_frames,
              "SpecAugment: time masks for each 100 frames, before subsampling.");
  options.Add("time-mask-width", &time_mask_width,
              "The most frames in one; never over a fifth of the utterance.");
  options.Add("consistency-weight", &consistency_weight,
              "Above 0, such as 0.2: learn from two views of each utterance, and draw their "
              "posteriors together with this weight. A step takes twice the time and memory.");
  distortion.Register(options);
}

void AugmentOptions::Check() const {
  RequireInRange("--perturb-tempo", tempo, 0, 0.5);
  RequireInRange("--perturb-warp", warp, 0, 0.5);
  RequireInRange("--perturb-speed", speed, 0, 0.5);
  RequireInRange("--perturb-gain", gain, 0, 100);
  RequireInRange("--freq-masks", num_frequency_masks, 0, 100);
  RequireAtLeast("--freq-mask-width", frequency_mask_width, 0);
  RequireInRange("--time-masks", time_masks_per_100_frames, 0, 100);
  RequireAtLeast("--time-mask-width", time_mask_width, 0);
  RequireInRange("--consistency-weight", consistency_weight, 0, 100);
  distortion.Check();
}

int AugmentOptions::MaxFrames(int frames) const {
  return static_cast<int>(std::ceil(frames / ((1.0 - tempo) * (1.0 - speed))));
}

}  // namespace ossicle

#include "augment/distorter.h"

#include <cmath>

#include "augment/signal.h"
#include "augment/synthetic.h"

namespace ossicle {
namespace {

constexpr PassBand kTelephoneBand[] = {{300, 3400}};

/// With fewer talkers, the network would be taught to ignore words that it can make out.
constexpr int kFewestTalkers = 3;
constexpr int kMostTalkers = 7;

Samples Babble(size_t size, Random random, const Distorter::Talker& talker) {
  Samples babble(size);
  for (int left = random.Integer(kFewestTalkers, kMostTalkers); left > 0; --left) {
    const Samples speech = talker(size, random.For(left));
    const double power = Power(speech);
    if (power == 0) continue;
    const auto gain = static_cast<float>(1 / std::sqrt(power));
    for (size_t t = 0; t < size; ++t) babble[t] += gain * speech[t];
  }
  return babble;
}

}  // namespace

Distorter::Distorter(const DistortionOptions& options) : options_(options) {
  options.Check();
  if (!options.impulse_responses.empty()) {
    At("--impulse-responses", [&] { impulse_responses_.emplace(options.impulse_responses); });
  }
  if (!options.noises.empty()) At("--noises", [&] { noises_.emplace(options.noises); });
}

bool Distorter::Distort(int sample_rate, Random random, const Talker& talker,
                        Samples& speech) const {
  // Each effect has its own draws, so turning one on does not change the others.
  const bool reverberant = random.Uniform() < options_.reverb_probability;
  const bool noisy = random.Uniform() < options_.noise_probability;
  const bool narrow = random.Uniform() < options_.telephone_probability;
  const double snr = random.Uniform(options_.min_snr, options_.max_snr);

  Random for_room = random.For("room");
  if (reverberant && impulse_responses_) {
    speech = Reverberate(speech, *impulse_responses_->DrawImpulseResponse(sample_rate, for_room));
  } else if (reverberant) {
    const Room room = Room::Draw(for_room);
    speech = Reverberate(speech, SyntheticImpulseResponse(room, sample_rate, for_room));
  }
  if (noisy)
    AddNoise(DrawNoise(speech.size(), sample_rate, random.For("noise"), talker), snr, speech);
  if (narrow) speech = KeepBands(speech, kTelephoneBand, sample_rate);
  return reverberant || noisy || narrow;
}

Samples Distorter::DrawNoise(size_t size, int sample_rate, Random random,
                             const Talker& talker) const {
  if (random.Uniform() < options_.babble_share) return Babble(size, random, talker);
  return noises_ ? noises_->DrawExcerpt(size, sample_rate, random)
                 : SyntheticNoise(size, sample_rate, random);
}

}  // namespace ossicle

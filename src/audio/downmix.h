#pragma once

#include "audio/audio.h"

namespace ossicle {

/// Passes `sink` the one signal that features are made of.
///
/// Channels are added, each with the sign that keeps it from cancelling the others, and the sum is
/// as loud as the loudest of them. So copies of one signal, or one among silent channels, give just
/// that signal. Quiet audio is then amplified, if it has detail finer than 16 bits, which the
/// dither or rounding would drown. Both depend on all of `audio`, and are constant throughout it.
void DecodeMono(const Audio& audio, const SampleSink& sink);

}  // namespace ossicle

#pragma once

// The text that says how features were computed: a data directory's feats.conf, which a model
// keeps. It is "# fbank", "# mfcc" or "# spectrogram", and then that program's options. After
// "# waveform" come only the options that do not concern frames.

#include <string>

#include "feat/feature-options.h"

namespace ossicle {

/// `name` is what messages call the text. Throws an Error if it lacks its first line, or has an
/// option that its program lacks.
FeatureOptions ParseFeatureConfig(const std::string& text, const std::string& name);

/// Whether the text is a feats.conf. A model may keep any note of its features, or none.
bool IsFeatureConfig(const std::string& text);

/// By its first line alone, which is far quicker than to parse it.
bool IsWaveformConfig(const std::string& text);

/// The options of a feats.conf, or those of a default filterbank if the text is none.
FeatureOptions FeatureOptionsOrDefault(const std::string& text);

/// Throws an Error that names each setting in which the two differ. Order, spelling and defaults
/// that are written out do not count, nor do the dither and the choice of audio to take.
void RequireSameFeatures(const std::string& config, const std::string& name,
                         const std::string& other, const std::string& other_name);

}  // namespace ossicle

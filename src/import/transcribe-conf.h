#pragma once

#include <string>

namespace ossicle {

/// Before format 2, a model's search defaults were the transcribe.conf beside it. Returns the
/// options of that file, without its comments, or nothing if there is none. The model may be named
/// through a link.
///
/// A file that cannot be read draws a warning, since most programs do not need it. The result is
/// then "--config=FILE", which those that do need it refuse.
std::string ReadTranscribeConf(const std::string& model_path);

}  // namespace ossicle

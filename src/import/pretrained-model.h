#pragma once

// Models as `transformers` saves them. docs/formats.md says what is read, and what is refused.

#include <string>

#include "model/model-file.h"

namespace ossicle {

/// Whether a model's name is a folder or hf:OWNER/NAME[@REVISION], with or without :LANGUAGE.
bool IsPretrainedName(const std::string& name);

/// Whether a model that has no CTC head is refused, or gets one of zeros for the blank alone.
enum class HeadNeed { kRequired, kOptional };

/// The model in format 2, mapped from the cache of model-cache.h. Errors begin with its name.
ModelFile OpenPretrainedModel(const std::string& name, HeadNeed head = HeadNeed::kRequired);

/// The same model, converted in memory.
ModelFile ConvertPretrainedModel(const std::string& name);

}  // namespace ossicle

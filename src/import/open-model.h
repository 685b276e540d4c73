#pragma once

// The way in for every model. Each format that is not ModelFile's has one reader in this folder,
// and nothing outside it knows of them.

#include <string>

#include "model/model.h"

namespace ossicle {

enum class ModelFileType { kModel, kCheckpoint, kEesen, kTransformers };

/// Opens a model, or the model inside a checkpoint, in any format and by any Kaldi input name.
/// The name may also be a folder as transformers saves it, or hf:OWNER/NAME[@REVISION], and either
/// may end in :LANGUAGE. Such a model is converted once, and kept in a cache.
/// The weights of a format 2 file are mapped, and not read. Errors name the file.
Model OpenModel(const std::string& name, ModelFileType* type = nullptr);

/// As OpenModel, but a published model may have no CTC head. It then has no units, and an output
/// layer of the blank alone.
Model OpenModelToTune(const std::string& name, ModelFileType* type = nullptr);

/// As OpenModel, with all that the file holds, as format 2 would hold it.
ModelFile OpenModelFile(const std::string& name, ModelFileType* type = nullptr);

}  // namespace ossicle

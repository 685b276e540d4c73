#include "import/open-model.h"

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "import/eesen-model.h"
#include "import/format1.h"
#include "import/pretrained-model.h"
#include "import/pretrained-tensors.h"
#include "import/transcribe-conf.h"
#include "io/input.h"
#include "io/safetensors.h"
#include "model/model-text.h"

namespace ossicle {
namespace {

namespace fs = std::filesystem;

std::string FolderOf(const fs::path& file) {
  return file.has_parent_path() ? file.parent_path() : ".";
}

/// For a file that is not one of our models.
void RefusePartOfFolder(const fs::path& path) {
  std::error_code ignored;
  const bool is_part = path.extension() == ".json" || path.extension() == ".safetensors";
  if (is_part && fs::exists(FolderOf(path) + "/config.json", ignored)) {
    throw Error("this is only a part of a model. Name its folder, {}.", FolderOf(path));
  }
}

/// Other toolkits take OWNER/NAME alone for a model on the hub.
Input OpenInput(const std::string& name) {
  try {
    return Input(name);
  } catch (const Error& error) {
    std::error_code ignored;
    const bool may_be_on_hub = std::ranges::count(name, '/') == 1 && !name.starts_with('/') &&
                               !name.ends_with(".nnet") && !name.ends_with('|') &&
                               !fs::exists(FolderOf(name), ignored);
    if (!may_be_on_hub) throw;
    throw Error("{} For a model on the Hugging Face Hub, write hf:{}.", error.what(), name);
  }
}

/// Of a file that is no model, only the start is read: it could be an archive of any size.
ModelFile ReadAnyFormat(Input& input, ModelFileType& type) {
  constexpr size_t kStartSize = 32;
  const std::string start = input.Peek(kStartSize);
  if (Safetensors::Recognize(start) || start.starts_with(kModelTextMagic)) {
    const SharedBytes bytes = input.Contents();
    ModelFile file =
        IsFormat1(start) ? ConvertFormat1(AsText(bytes), input.name()) : ModelFile::Parse(bytes);
    type = file.Text("training").empty() ? ModelFileType::kModel : ModelFileType::kCheckpoint;
    return file;
  }
  if (MayBeEesenModel(start)) {
    Model model = ReadEesenModel(input.stream());
    input.Finish();
    model.search_defaults = ReadTranscribeConf(input.name());
    type = ModelFileType::kEesen;
    return model.ToFile();
  }
  if (MayBePickle(start)) {
    throw Error("this is a pickle. {}", PickleAdvice(FolderOf(input.name())));
  }
  if (start.size() < kModelTextMagic.size()) {
    throw Error("the file is cut short. Copy it again, or use an earlier checkpoint.");
  }
  throw Error("this is not a model: it begins \"{}\". Is this the right file?",
              Excerpt(start.substr(0, kModelTextMagic.size())));
}

/// Calls `use(file)`, and puts the input's name before any error.
template <typename Use>
auto WithModelFile(const std::string& name, ModelFileType* type, HeadNeed head, Use&& use) {
  ModelFileType unwanted{};
  if (type == nullptr) type = &unwanted;
  if (IsPretrainedName(name)) {
    *type = ModelFileType::kTransformers;
    ModelFile file = OpenPretrainedModel(name, head);
    return At(name, [&] { return use(std::move(file)); });
  }
  Input input = OpenInput(name);
  return At(input.name(), [&] {
    try {
      return use(ReadAnyFormat(input, *type));
    } catch (const Error&) {
      RefusePartOfFolder(name);
      throw;
    }
  });
}

}  // namespace

Model OpenModel(const std::string& name, ModelFileType* type) {
  return WithModelFile(name, type, HeadNeed::kRequired, Model::FromFile);
}

Model OpenModelToTune(const std::string& name, ModelFileType* type) {
  return WithModelFile(name, type, HeadNeed::kOptional, Model::FromFile);
}

ModelFile OpenModelFile(const std::string& name, ModelFileType* type) {
  return WithModelFile(name, type, HeadNeed::kRequired, [](ModelFile file) { return file; });
}

}  // namespace ossicle

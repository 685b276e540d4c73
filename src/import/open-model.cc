#include "import/open-model.h"

#include "base/text.h"
#include "import/eesen-model.h"
#include "import/format1.h"
#include "import/transcribe-conf.h"
#include "io/input.h"
#include "io/safetensors.h"
#include "model/model-text.h"

namespace ossicle {
namespace {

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
  if (start.size() < kModelTextMagic.size()) {
    throw Error("the file is cut short. Copy it again, or use an earlier checkpoint.");
  }
  throw Error("this is not a model: it begins \"{}\". Is this the right file?",
              Excerpt(start.substr(0, kModelTextMagic.size())));
}

/// Calls `use(file)`, and puts the input's name before any error.
template <typename Use>
auto WithModelFile(const std::string& name, ModelFileType* type, Use&& use) {
  ModelFileType unwanted{};
  Input input(name);
  return At(input.name(),
            [&] { return use(ReadAnyFormat(input, type != nullptr ? *type : unwanted)); });
}

}  // namespace

Model OpenModel(const std::string& name, ModelFileType* type) {
  return WithModelFile(name, type, Model::FromFile);
}

ModelFile OpenModelFile(const std::string& name, ModelFileType* type) {
  return WithModelFile(name, type, [](ModelFile file) { return file; });
}

}  // namespace ossicle

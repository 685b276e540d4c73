#include "import/transcribe-conf.h"

#include <filesystem>

#include "base/log.h"
#include "base/text.h"
#include "io/input.h"

namespace ossicle {

std::string ReadTranscribeConf(const std::string& model_path) {
  namespace fs = std::filesystem;
  std::error_code failure;
  const std::string path = fs::canonical(model_path, failure).replace_filename("transcribe.conf");
  if (failure || !fs::is_regular_file(path, failure)) return "";
  try {
    std::string options;
    ForEachLine(path, [&](std::string_view line) {
      const std::string_view option = Trim(line.substr(0, line.find('#')));
      if (!option.empty()) options += fmt::format("{}\n", option);
    });
    return options;
  } catch (const Error& error) {
    Warn("{} It holds the model's search defaults, which transcribe needs.", error.what());
    return fmt::format("--config={}\n", path);
  }
}

}  // namespace ossicle

#include "base/tool.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <new>

#include "base/file-guard.h"
#include "base/log.h"
#include "base/shell-word.h"
#include "base/text.h"

namespace ossicle {
namespace {

constexpr std::string_view kCommonOptions =
    "Every program takes --config=FILE (one option a line), --print-args=false, --verbose=1,\n"
    "--max-skipped-share=0.5 (of the utterances; more is an error), --version and --help.\n";

}  // namespace

int Tool::RunBody(int argc, char** argv, const std::function<void(const Arguments&)>& body) {
  const std::string program(Split(argv[0], '/').back());
  const std::vector<std::string> words(argv + 1, argv + argc);
  const auto mentions = [&](std::string_view word) {
    return std::find(words.begin(), words.end(), word) != words.end();
  };
  SetProgramName(program);
  // A closed pipe or a file-size limit then fails the write, which is reported and cleaned up.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  try {
    const FileGuard guard;
    if (mentions("--help") || mentions("--help=true") || mentions("-h")) {
      fmt::print("{}", Help(program));
      return 0;
    }
    if (words.empty() && !Accepts(0)) {
      WriteLine(Trim(Help(program)));
      return 1;
    }
    if (mentions("--version")) {
      fmt::print("{} (Ossicle) {}\n", program, OSSICLE_VERSION);
      return 0;
    }

    bool print_arguments = true;
    int verbosity = 0;
    double max_skipped_share = kDefaultMaxSkippedShare;
    options_.Add("print-args", &print_arguments, "");
    options_.Add("verbose", &verbosity, "");
    options_.Add("max-skipped-share", &max_skipped_share, "");
    const Arguments arguments(options_.Parse(words));
    SetVerbosity(verbosity);
    RequireInRange("--max-skipped-share", max_skipped_share, 0, 1);
    SetMaxSkippedShare(max_skipped_share);
    if (!Accepts(arguments.size())) {
      throw Error("{} argument{} given. Usage: {}", arguments.size(),
                  arguments.size() == 1 ? " was" : "s were", Usage(program));
    }
    if (print_arguments && !IsFollower()) {
      std::string command = program;
      for (const std::string& word : words) command += " " + ShellQuoted(word);
      WriteLine(command);
    }

    body(arguments);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      throw Error("cannot write to standard output: {}.", std::strerror(errno));
    }
    return 0;
  } catch (const std::bad_alloc&) {
    WriteMessage("ERROR", "out of memory. Ask the launcher for more, or give the job less to do.");
  } catch (const std::exception& error) {
    WriteMessage("ERROR", error.what());
  }
  return 1;
}

std::string Tool::Usage(std::string_view program) const {
  std::string usage = fmt::format("{} [options]", program);
  for (const std::string_view name : doc_.arguments) {
    if (name.empty()) break;
    usage += name.starts_with('[') ? fmt::format(" {}", name) : fmt::format(" <{}>", name);
  }
  return usage;
}

std::string Tool::Help(std::string_view program) const {
  std::string help =
      fmt::format("{}\n\nUsage:   {}\nExample: {}\n\n", doc_.summary, Usage(program), doc_.example);
  if (!doc_.details.empty()) help += fmt::format("{}\n\n", Trim(doc_.details));
  if (const std::string table = options_.Describe(); !table.empty()) {
    help += fmt::format("Options, with their defaults:\n{}\n", table);
  }
  return help += kCommonOptions;
}

bool Tool::Accepts(size_t num_arguments) const {
  size_t least = 0;
  size_t most = 0;
  bool unbounded = false;
  for (const std::string_view name : doc_.arguments) {
    if (name.empty()) break;
    least += name.starts_with('[') ? 0 : 1;
    ++most;
    unbounded |= name.find("...") != std::string_view::npos;
  }
  return num_arguments >= least && (unbounded || num_arguments <= most);
}

void Tool::Report(const Tally& tally) {
  tally.RequireEnough("the input");
  Log("{}.", tally.Summary());
  if (tally.failed() == 0) return;
  throw Error("{} of {} inputs failed, and the rest are done. The warnings above name them.",
              tally.failed(), tally.done() + tally.skipped());
}

}  // namespace ossicle

#include "base/options.h"

#include <strings.h>

#include <algorithm>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>
#include <optional>
#include <sstream>

#include "base/file-guard.h"
#include "base/line-reader.h"
#include "base/text.h"

namespace ossicle {
namespace {

namespace po = boost::program_options;

constexpr int kMaxConfigDepth = 8;

bool EqualsIgnoringCase(const std::string& a, std::string_view b) {
  return a.size() == b.size() && strncasecmp(a.data(), b.data(), b.size()) == 0;
}

template <typename T>
T ParseValue(std::string_view text, const std::string& option) {
  if constexpr (std::is_same_v<T, std::string>) {
    return std::string(text);
  } else if constexpr (std::is_same_v<T, bool>) {
    for (const char* yes : {"true", "t", "1"}) {
      if (EqualsIgnoringCase(yes, text)) return true;
    }
    for (const char* no : {"false", "f", "0"}) {
      if (EqualsIgnoringCase(no, text)) return false;
    }
    throw Error("{} must be true or false, not \"{}\".", option, Excerpt(text));
  } else if constexpr (std::is_integral_v<T>) {
    // Recipes write sizes as 5e7.
    const double wide = TryParse<double>(text).value_or(0.5);
    const bool whole = std::abs(wide) < 1e15 && wide == std::floor(wide);
    return Parse<T>(whole ? fmt::format("{:.0f}", wide) : std::string(text), option);
  } else {
    const T value = Parse<T>(text, option);
    if (std::isnan(value)) throw Error("{} must be a number, not \"{}\".", option, text);
    return value;
  }
}

/// Boost's own syntax takes the next argument as a value and refuses an empty one, so this turns
/// one argument into one option by Kaldi's rules, and leaves the matching to Boost.
std::vector<po::option> TakeKaldiOption(std::vector<std::string>& arguments) {
  const std::string& argument = arguments.front();
  const size_t equals = argument.find('=');
  po::option option;
  option.string_key = Trim(std::string_view(argument).substr(2, equals - 2));
  std::replace(option.string_key.begin(), option.string_key.end(), '_', '-');
  if (equals != std::string::npos) option.value.emplace_back(Trim(argument.substr(equals + 1)));
  option.original_tokens = {argument};
  arguments.erase(arguments.begin());
  return {option};
}

/// What stands between quotes, if they enclose all of `value` but a comment.
std::optional<std::string_view> Unquote(std::string_view value) {
  using Quotes = std::pair<std::string_view, std::string_view>;
  for (const auto& [open, close] : {Quotes{"\"", "\""}, {"'", "'"}, {"“", "”"}, {"‘", "’"}}) {
    if (!value.starts_with(open)) continue;
    const size_t end = value.find(close, open.size());
    if (end == std::string_view::npos) break;
    const std::string_view rest = Trim(value.substr(end + close.size()));
    if (rest.empty() || rest.starts_with('#')) return value.substr(open.size(), end - open.size());
  }
  return std::nullopt;
}

}  // namespace

struct Options::Setting {
  std::string name;
  std::optional<std::string> value;
};

template <typename T>
void Options::Add(std::string name, T* value, std::string help) {
  auto set = [value, flag = "--" + name](std::string_view text) {
    *value = ParseValue<T>(text, flag);
  };
  auto get = [value] { return fmt::format("{}", *value); };
  Insert({std::move(name), std::move(help), get(), set, get, std::is_same_v<T, bool>});
}

template void Options::Add(std::string, bool*, std::string);
template void Options::Add(std::string, int*, std::string);
template void Options::Add(std::string, int64_t*, std::string);
template void Options::Add(std::string, float*, std::string);
template void Options::Add(std::string, double*, std::string);
template void Options::Add(std::string, std::string*, std::string);

void Options::AddNamed(std::string name, std::vector<std::string> names, int current,
                       std::function<void(int)> choose, std::string help) {
  const auto chosen = std::make_shared<std::string>(names[current]);
  help += fmt::format(" One of: {}.", Join(names, ", "));
  auto set = [name, chosen, names = std::move(names),
              choose = std::move(choose)](std::string_view text) {
    const auto match = std::find_if(names.begin(), names.end(), [&](const std::string& n) {
      return EqualsIgnoringCase(n, text);
    });
    if (match == names.end()) {
      throw Error("--{} must be one of {}, not \"{}\".", name, Join(names, ", "), Excerpt(text));
    }
    *chosen = *match;
    choose(static_cast<int>(match - names.begin()));
  };
  Insert({std::move(name), std::move(help), *chosen, set, [chosen] { return *chosen; }});
}

void Options::AddIgnored(std::string name, std::string_view why) {
  Insert({std::move(name), fmt::format("No effect: {}", why), "", [](std::string_view) {}, nullptr,
          /*may_stand_bare=*/true});
}

void Options::AddRefused(std::string name, const std::string& default_value,
                         const std::string& why) {
  const bool is_boolean = default_value == "true" || default_value == "false";
  auto set = [=, flag = "--" + name](std::string_view text) {
    const std::optional<double> number = TryParse<double>(text);
    const bool same = is_boolean ? ParseValue<bool>(text, flag) == (default_value == "true")
                      : number   ? number == TryParse<double>(default_value)
                                 : text == default_value;
    if (!same) throw Error("{}={} is not supported: {}", flag, text, why);
  };
  Insert({std::move(name), "Only the default is supported: " + why, default_value, set, nullptr,
          is_boolean});
}

void Options::Insert(Option option) {
  for (const Option& other : options_) {
    if (other.name == option.name) throw std::logic_error("--" + option.name + " is added twice");
  }
  options_.push_back(std::move(option));
}

std::vector<Options::Setting> Options::Recognise(const std::vector<std::string>& arguments) const {
  const auto optional_text = [] { return po::value<std::string>()->implicit_value(""); };
  po::options_description known;
  known.add_options()("config", optional_text());
  for (const Option& option : options_) known.add_options()(option.name.c_str(), optional_text());

  const po::parsed_options parsed =
      po::command_line_parser(arguments)
          .options(known)
          .style(po::command_line_style::allow_long | po::command_line_style::long_allow_adjacent)
          .extra_style_parser(TakeKaldiOption)
          .allow_unregistered()
          .run();
  std::vector<Setting> settings;
  for (const po::option& option : parsed.options) {
    if (option.unregistered || option.string_key.empty()) {
      throw Error("there is no option --{}. See --help for the list.", Excerpt(option.string_key));
    }
    settings.push_back({option.string_key, std::nullopt});
    if (!option.value.empty()) settings.back().value = option.value.front();
  }
  return settings;
}

void Options::Apply(const std::vector<Setting>& settings) {
  for (const Setting& setting : settings) {
    if (setting.name != "config") continue;
    if (!setting.value) throw Error("--config needs a file. Write --config=FILE, with no space.");
    if (!setting.value->empty()) ReadConfigFile(*setting.value);
  }
  for (const Setting& setting : settings) {
    for (Option& option : options_) {
      if (option.name != setting.name) continue;
      if (!setting.value && !option.may_stand_bare) {
        throw Error("--{0} needs a value. Write --{0}=VALUE, with no space.", option.name);
      }
      option.set(setting.value.value_or("true"));
      option.given = true;
    }
  }
}

std::vector<std::string> Options::Parse(const std::vector<std::string>& arguments) {
  auto positional = std::find_if(arguments.begin(), arguments.end(), [](const std::string& a) {
    return !a.starts_with("--") || a == "--";
  });
  Apply(Recognise({arguments.begin(), positional}));
  if (positional != arguments.end() && *positional == "--")
    return {positional + 1, arguments.end()};

  for (auto rest = positional; rest != arguments.end(); ++rest) {
    if (rest->starts_with("--")) {
      throw Error("{} comes after the argument \"{}\". Options go first, as --name=value.", *rest,
                  *positional);
    }
  }
  return {positional, arguments.end()};
}

void Options::ReadConfigFile(const std::string& path) {
  if (config_depth_ == kMaxConfigDepth) throw Error("{} includes itself through --config.", path);
  if (std::filesystem::is_directory(path)) throw Error("--config={} names a folder.", path);
  std::ifstream file(path, std::ios::binary);
  if (!file) throw Error("cannot read the configuration {}: {}.", path, std::strerror(errno));
  ProtectInput(path);
  ++config_depth_;
  ReadConfig(file, path);
  --config_depth_;
}

void Options::ReadConfig(std::istream& stream, const std::string& name) {
  LineReader(stream, name).ForEach([&](std::string_view line) {
    const std::string_view bare = Trim(line.substr(0, line.find('#')));
    if (bare.empty()) return;
    if (!bare.starts_with("--")) {
      throw Error("expected --name=value, not \"{}\". Comments begin with #.", Excerpt(bare));
    }
    std::vector<Setting> settings = Recognise({std::string(bare)});
    if (const size_t equals = bare.find('='); equals != std::string_view::npos) {
      if (const auto quoted = Unquote(Trim(line.substr(equals + 1)))) settings[0].value = *quoted;
    }
    Apply(settings);
  });
}

std::string Options::ToConfig() const {
  std::string config;
  for (const Option& option : options_) {
    if (option.get) config += fmt::format("--{}={}\n", option.name, option.get());
  }
  return config;
}

bool Options::WasGiven(std::string_view name) const {
  return std::any_of(options_.begin(), options_.end(),
                     [&](const Option& option) { return option.given && option.name == name; });
}

std::string Options::Describe() const {
  po::options_description table(/*line_length=*/100, /*min_description_length=*/66);
  for (const Option& option : options_) {
    const std::string shown =
        option.name + (option.get || !option.default_value.empty() ? "=" : "");
    table.add_options()((shown + option.default_value).c_str(), option.help.c_str());
  }
  std::ostringstream text;
  text << table;
  return text.str();
}

void RequireInRange(std::string_view option, double value, double low, double high) {
  if (value >= low && value <= high) return;
  throw Error("{} must be from {:g} to {:g}, not {:g}.", option, low, high, value);
}

void RequireAtLeast(std::string_view option, double value, double low) {
  if (!(value >= low)) throw Error("{} must be at least {:g}, not {:g}.", option, low, value);
}

}  // namespace ossicle

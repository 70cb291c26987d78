#include "base/flags.h"

#include <algorithm>
#include <charconv>
#include <sstream>

#include <absl/strings/str_replace.h>
#include <fmt/ranges.h>
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "base/units.h"
#include "base/utf8.h"
#include "base/version.h"

namespace perfd {
namespace {

template <class T>
Flags::Parser InRange(T min, T max, std::function<void(T)> store) {
  return [=](const std::string& text) {
    T parsed{};
    const char* last = text.data() + text.size();
    const auto [end, error] = std::from_chars(text.data(), last, parsed);
    if (error != std::errc() || end != last || !(parsed >= min && parsed <= max)) {
      return absl::InvalidArgumentError(fmt::format("'{}' is not a {}number from {} to {}", text,
                                                    std::is_integral_v<T> ? "whole " : "", min,
                                                    max));
    }
    store(parsed);
    return absl::OkStatus();
  };
}

Flags::Parser ParsedBy(absl::StatusOr<int64_t> (*parse)(std::string_view), int64_t* value) {
  return [=](const std::string& text) -> absl::Status {
    PERFD_ASSIGN(*value, parse(text));
    return absl::OkStatus();
  };
}

CLI::Option* AddOption(CLI::App& app, const std::string& names, const std::string& placeholder,
                       Flags::Parser parse, const std::string& help) {
  const CLI::callback_t callback = [names, parse = std::move(parse)](const CLI::results_t& values) {
    for (const std::string& value : values) {
      const absl::Status status = parse(value);
      if (!status.ok()) {
        throw CLI::ValidationError(names.substr(names.rfind(',') + 1),
                                   std::string(Message(status)));
      }
    }
    return true;
  };
  return app.add_option(names, callback, help)->type_name(placeholder);
}

}  // namespace

Flags::Flags(const std::string& program, const std::string& summary)
    : app_(std::make_shared<CLI::App>(summary, program)) {
  app_->set_version_flag("--version", fmt::format("{} {}", program, Version()));
  app_->require_subcommand(0, 1);
}

Flags Flags::Subcommand(const std::string& name, const std::string& summary, bool* chosen) {
  CLI::App* command = app_->add_subcommand(name, summary);
  command->preparse_callback([chosen](size_t) { *chosen = true; });
  return Flags(std::shared_ptr<CLI::App>(app_, command));
}

void Flags::Footer(const std::string& text) { app_->footer(text); }

void Flags::Switch(const std::string& names, bool* value, const std::string& help) {
  Switch(
      names, [value](bool on) { *value = on; }, help);
}

void Flags::Switch(const std::string& names, std::function<void(bool)> store,
                   const std::string& help) {
  app_->add_flag_function(
      names, [store = std::move(store)](int64_t count) { store(count > 0); }, help);
}

void Flags::Text(const std::string& names, const std::string& placeholder, std::string* value,
                 const std::string& help) {
  const auto store = [value](const std::string& text) {
    *value = text;
    return absl::OkStatus();
  };
  One(names, placeholder, store, help);
}

void Flags::Choice(const std::string& names, const std::vector<std::string>& choices,
                   std::string* value, const std::string& help) {
  const std::string listed = fmt::format("{}", fmt::join(choices, ", "));
  const auto store = [=](const std::string& text) {
    if (std::ranges::find(choices, text) == choices.end()) {
      return absl::InvalidArgumentError(fmt::format("'{}' is not one of {}", text, listed));
    }
    *value = text;
    return absl::OkStatus();
  };
  One(names, "NAME", store, fmt::format("{}: {}", help, listed));
}

void Flags::Integer(const std::string& names, const std::string& placeholder, int64_t* value,
                    int64_t min, int64_t max, const std::string& help) {
  One(names, placeholder, IntegerIn(min, max, [value](int64_t parsed) { *value = parsed; }), help);
}

void Flags::Number(const std::string& names, const std::string& placeholder, double* value,
                   double min, double max, const std::string& help) {
  One(names, placeholder, NumberIn(min, max, [value](double parsed) { *value = parsed; }), help);
}

void Flags::Duration(const std::string& names, int64_t* value_ns, const std::string& help) {
  One(names, "DURATION", ParsedBy(ParseDuration, value_ns), help);
}

void Flags::Size(const std::string& names, int64_t* value_bytes, const std::string& help) {
  One(names, "SIZE", ParsedBy(ParseSize, value_bytes), help);
}

void Flags::Texts(const std::string& names, const std::string& placeholder,
                  std::vector<std::string>* values, const std::string& help) {
  const auto append = [values](const std::string& text) {
    values->push_back(text);
    return absl::OkStatus();
  };
  Each(names, placeholder, append, help);
}

void Flags::OneOrTwo(const std::string& names, const std::string& placeholder,
                     std::vector<std::string>* values, const std::string& help) {
  const auto store = [values](const CLI::results_t& words) {
    *values = words;
    return true;
  };
  app_->add_option(names, store, help)->option_text(placeholder)->expected(1, 2);
}

void Flags::One(const std::string& names, const std::string& placeholder, Parser parse,
                const std::string& help) {
  AddOption(*app_, names, placeholder, std::move(parse), help)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
}

void Flags::Each(const std::string& names, const std::string& placeholder, Parser parse,
                 const std::string& help) {
  CLI::Option* option = AddOption(*app_, names, placeholder, std::move(parse), help);
  option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  if (!names.starts_with('-')) option->expected(1, -1)->allow_extra_args();
}

absl::StatusOr<bool> Flags::Parse(std::vector<std::string> arguments) {
  std::ranges::reverse(arguments);  // CLI11 takes them from the back
  try {
    app_->parse(arguments);
  } catch (const CLI::Success& request) {
    app_->exit(request);
    return false;
  } catch (const CLI::Error& error) {
    return absl::InvalidArgumentError(error.what());
  }
  return true;
}

absl::Status Flags::ParseToml(std::string_view text) {
  text = WithoutByteOrderMark(text);
  const std::string plain = absl::StrReplaceAll(std::string(text), {{"\r\n", "\n"}, {"\r", "\n"}});
  // CLI11 2.1 reads an array over several lines only if something follows its bracket.
  std::istringstream lines(absl::StrReplaceAll(plain, {{"[\n", "["}}));
  for (const CLI::ConfigItem& item : CLI::ConfigTOML().from_config(lines)) {
    if (item.name == "++" || item.name == "--") continue;  // a table's start and end
    const std::string key = item.parents.empty() ? item.name : item.parents[0];
    const CLI::Option* option = app_->get_option_no_throw("--" + key);
    if (option == nullptr || key == "help" || key == "version" || item.parents.size() > 1) {
      return absl::InvalidArgumentError(fmt::format("unknown key '{}'", item.fullname()));
    }
    if (item.inputs.size() != 1 &&
        option->get_multi_option_policy() != CLI::MultiOptionPolicy::TakeAll) {
      return absl::InvalidArgumentError(fmt::format("{}: takes one value", key));
    }
    for (const std::string& input : item.inputs) {
      if (input.starts_with('"') || input.starts_with('\'')) {
        return absl::InvalidArgumentError(
            fmt::format("{}: {} lacks its closing quote (a '#' starts a comment)", key, input));
      }
      std::vector<std::string> words = {"--" + key,
                                        item.parents.empty() ? input : item.name + "=" + input};
      if (option->get_expected_min() == 0) {
        if (words[1] != "true" && words[1] != "false") {
          return absl::InvalidArgumentError(
              fmt::format("{}: '{}' is not true or false", key, words[1]));
        }
        words = {words[0] + "=" + words[1]};
      }
      const absl::Status status = Parse(words).status();
      const std::string_view why = Message(status);
      if (!status.ok()) return Error(status.code(), why.substr(why.starts_with("--") ? 2 : 0));
    }
  }
  return absl::OkStatus();
}

Flags::Parser Flags::IntegerIn(int64_t min, int64_t max, std::function<void(int64_t)> store) {
  return InRange(min, max, std::move(store));
}

Flags::Parser Flags::NumberIn(double min, double max, std::function<void(double)> store) {
  return InRange(min, max, std::move(store));
}

}  // namespace perfd

// Command-line flags, parsed by CLI11. Its header takes a quarter of a minute to compile, so only
// flags.cc includes it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace CLI {
class App;
}

namespace perfd {

// Names are written "-o,--output"; a name without a dash is a positional argument. Whatever a
// flag points to must outlive Parse.
class Flags {
 public:
  using Parser = std::function<absl::Status(const std::string&)>;

  Flags(const std::string& program, const std::string& summary);

  // The flags of a subcommand. `chosen` becomes true if the user names it.
  Flags Subcommand(const std::string& name, const std::string& summary, bool* chosen);
  void Footer(const std::string& text);

  void Switch(const std::string& names, bool* value, const std::string& help);
  void Switch(const std::string& names, std::function<void(bool)> store, const std::string& help);
  void Text(const std::string& names, const std::string& placeholder, std::string* value,
            const std::string& help);
  void Choice(const std::string& names, const std::vector<std::string>& choices, std::string* value,
              const std::string& help);
  void Integer(const std::string& names, const std::string& placeholder, int64_t* value,
               int64_t min, int64_t max, const std::string& help);
  void Number(const std::string& names, const std::string& placeholder, double* value, double min,
              double max, const std::string& help);
  void Duration(const std::string& names, int64_t* value_ns, const std::string& help);
  void Size(const std::string& names, int64_t* value_bytes, const std::string& help);
  void Texts(const std::string& names, const std::string& placeholder,
             std::vector<std::string>* values, const std::string& help);
  // A flag that takes the word after its value too, if there is one.
  void OneOrTwo(const std::string& names, const std::string& placeholder,
                std::vector<std::string>* values, const std::string& help);

  // The general forms: `parse` sees the one value, or each of a repeated flag's.
  void One(const std::string& names, const std::string& placeholder, Parser parse,
           const std::string& help);
  void Each(const std::string& names, const std::string& placeholder, Parser parse,
            const std::string& help);

  // False if --help or --version was asked for, and has been printed. Bad usage is
  // kInvalidArgument.
  absl::StatusOr<bool> Parse(std::vector<std::string> arguments);
  // Applies a TOML file whose keys are the flags' long names. The entries of a table [NAME] are
  // given to --NAME as KEY=VALUE. A later Parse overrides it.
  absl::Status ParseToml(std::string_view text);

  // Parsers that hand `store` a number within the range.
  static Parser IntegerIn(int64_t min, int64_t max, std::function<void(int64_t)> store);
  static Parser NumberIn(double min, double max, std::function<void(double)> store);

 private:
  explicit Flags(std::shared_ptr<CLI::App> app) : app_(std::move(app)) {}

  std::shared_ptr<CLI::App> app_;
};

}  // namespace perfd

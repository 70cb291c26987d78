#include <algorithm>

#include <fmt/ranges.h>

#include "base/file.h"
#include "cli/commands/commands.h"
#include "cli/commands/source.h"
#include "cli/views/views.h"

namespace perfd {
namespace {

std::string ViewNames() {
  std::vector<std::string> names;
  for (const View& view : kViews) {
    names.push_back(fmt::format("{}{}", view.name, view.takes_argument ? " NAME" : ""));
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

class ReportCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.OneOrTwo("--view", "VIEW", &view_words_, "What to show: " + ViewNames());
    flags.Each(
        "--category", "NAME=REGEX", [this](const std::string& text) { return AddCategory(text); },
        "Split the time into chunks; a sample goes to the first that matches a function of it");
    flags.Switch("--json", &options_.json, "Print every row, as JSON");
    flags.Integer("-n,--rows", "N", &options_.rows, 1, INT32_MAX, "How many rows to show");
    flags.Choice("--sort", {"self", "total"}, &sort_, "What ranks functions and modules");
    flags.Switch("--idle", &options_.keep_idle, "Do not fold away threads that were idle");
    flags.Switch("--kernel", &options_.keep_kernel, "Keep the kernel's frames beneath a wait");
    DeclareCodeOptions(flags, options_.code);
    source_.Declare(flags);
  }

  absl::StatusOr<int> Run(const Invocation& invocation) override {
    PERFD_ASSIGN(const View* view, ChooseView());
    options_.by_total = sort_ == "total";
    options_.at_end = source_.filters.until.has_value();
    options_.terminal = Terminal::OfStdout();
    if (view->render == TasksView) source_.filters.tasks = TaskChoice::kInPlaceOfThreads;
    PERFD_ASSIGN(const Report report,
                 source_.RunReport(invocation, ViewNeeds(*view, options_), options_));
    for (const std::string& warning : report.profile().warnings) Warn(warning);
    PERFD_ASSIGN(const std::string text, RenderReport(report, *view));
    PERFD_TRY(WriteAll(STDOUT_FILENO, text));
    return 0;
  }

 private:
  absl::Status AddCategory(const std::string& text) {
    const size_t equals = text.find('=');
    if (equals == 0 || equals == std::string::npos) {
      return absl::InvalidArgumentError(fmt::format("'{}' is not NAME=REGEX", text));
    }
    PERFD_ASSIGN(Pattern pattern, Pattern::Compile(text.substr(equals + 1)));
    options_.categories.push_back({text.substr(0, equals), std::move(pattern)});
    return absl::OkStatus();
  }

  absl::StatusOr<const View*> ChooseView() {
    const bool categorised = !options_.categories.empty();
    if (view_words_.empty()) view_words_.emplace_back(categorised ? "categories" : "summary");
    const View* view = std::ranges::find(kViews, view_words_.front(), &View::name);
    if (view == std::end(kViews)) {
      return absl::InvalidArgumentError(
          fmt::format("--view: '{}' is not one of {}", view_words_.front(), ViewNames()));
    }
    if (categorised && view->render != CategoriesView) {
      return absl::InvalidArgumentError("--category is a view of its own; leave out --view");
    }
    if (view->takes_argument && view_words_.size() == 1) {
      return absl::InvalidArgumentError(fmt::format("--view {} needs a NAME after it", view->name));
    }
    if (view->takes_argument) {
      options_.argument = view_words_.back();
      options_.keep_idle = true;  // what the user names may be in an idle thread
    } else if (view_words_.size() == 2) {
      source_.files.push_back(view_words_.back());
    }
    return view;
  }

  ProfileSource source_;
  ReportOptions options_;
  std::vector<std::string> view_words_;
  std::string sort_;
};

}  // namespace

std::unique_ptr<Command> MakeReport() { return std::make_unique<ReportCommand>(); }

}  // namespace perfd

#include "cli/web/code_tables.h"

#include <algorithm>
#include <set>

#include "cli/text/labels.h"
#include "cli/web/column.h"

namespace perfd {
namespace {

// The page holds this many lines on each side of a sampled one, rather than whole files.
constexpr int64_t kContextLines = 12;
constexpr size_t kLongestLineBytes = 400;
constexpr size_t kShortNameColumns = 56;
constexpr const char* kWaitKind = "wait";

std::string PairsJson(const std::vector<std::pair<uint32_t, uint32_t>>& rows,
                      std::string_view first_name, std::string_view second_name) {
  PageColumn firsts;
  PageColumn seconds;
  for (const auto& [first, second] : rows) {
    firsts.Add(first);
    seconds.Add(second);
  }
  return JsonObject().Raw(first_name, firsts.Json()).Raw(second_name, seconds.Json()).str();
}

std::string ExcerptsJson(const SourceFile& file, const std::set<int64_t>& sampled) {
  JsonObject text;
  int64_t next = 1;
  for (const int64_t number : sampled) {
    const int64_t last = std::min<int64_t>(number + kContextLines, std::ssize(file.lines));
    for (next = std::max(next, number - kContextLines); next <= last; ++next) {
      text.Text(std::to_string(next), ValidUtf8(file.lines[next - 1].substr(0, kLongestLineBytes)));
    }
  }
  return text.str();
}

}  // namespace

CodeTables::Importer::Importer(const Breakdown& from, CodeTables& to, bool is_base)
    : breakdown_(from),
      from_(from.tables()),
      to_(to),
      is_base_(is_base),
      frames_(from_.frames.size()),
      stacks_(from_.stacks.size()) {}

uint32_t CodeTables::Importer::operator()(StackId stack) {
  std::vector<StackId> missing;
  for (; stack != StackId{} && stacks_[Index(stack)] == 0; stack = from_[stack].callers) {
    missing.push_back(stack);
  }
  uint32_t row = stacks_[Index(stack)];
  for (; !missing.empty(); missing.pop_back()) {
    row = to_.stacks_({row, ImportFrame(from_[missing.back()].frame)});
    stacks_[Index(missing.back())] = row;
  }
  return row;
}

uint32_t CodeTables::Importer::ImportFrame(FrameId id) {
  uint32_t& row = frames_[Index(id)];
  if (row != 0) return row;
  const Frame& frame = from_[id];
  const std::string name = FunctionLabel(from_, frame);
  const Function function{name, ModuleLabel(from_, frame), Name(frame.kind)};
  const auto namesake = to_.function_by_name_.find(name);
  const bool moved =
      is_base_ && namesake != to_.function_by_name_.end() && !to_.functions_.Has(function);
  const uint32_t function_row = moved ? namesake->second : to_.functions_(function);
  to_.function_by_name_.try_emplace(name, function_row);

  const bool has_line = frame.file != StringId{} && frame.line != 0;
  const uint32_t line = has_line ? to_.lines_({to_.files_(from_[frame.file]), frame.line}) : 0;
  if (has_line && breakdown_.IsOwn(id)) to_.own_files_.insert(to_.lines_.rows()[line].first);
  return row = to_.frames_({function_row, line});
}

uint32_t CodeTables::AddWait(uint32_t stack, const std::string& label) {
  return stacks_({stack, frames_({functions_({label, "", kWaitKind}), 0})});
}

std::vector<std::string_view> CodeTables::FunctionNames() const {
  std::vector<std::string_view> names;
  names.reserve(functions_.rows().size());
  for (const Function& function : functions_.rows()) names.emplace_back(std::get<0>(function));
  return names;
}

std::string CodeTables::FilesJson(SourceFiles& sources) const {
  std::vector<std::set<int64_t>> sampled(files_.rows().size());
  for (const auto& [file, number] : lines_.rows()) sampled[file].insert(number);
  std::vector<std::string> files;
  for (const std::string& path : files_.rows()) {
    const SourceFile* file = path.empty() ? nullptr : sources.Find(path);
    files.push_back(
        JsonObject()
            .Text("path", path)
            .Bool("own", own_files_.contains(files.size()))
            .Bool("stale", file != nullptr && file->newer)
            .Raw("text", file != nullptr ? ExcerptsJson(*file, sampled[files.size()]) : "{}")
            .str());
  }
  return JsonArray(files);
}

JsonObject CodeTables::Json(SourceFiles& sources) const {
  std::vector<std::string> functions;
  for (const auto& [name, module, kind] : functions_.rows()) {
    functions.push_back(
        JsonObject()
            .Text("name", name)
            .Text("short", kind == kWaitKind ? name : ShortName(name, kShortNameColumns))
            .Text("module", module)
            .Text("kind", kind)
            .str());
  }
  return JsonObject()
      .Raw("functions", JsonArray(functions))
      .Raw("files", FilesJson(sources))
      .Raw("lines", PairsJson(lines_.rows(), "file", "number"))
      .Raw("frames", PairsJson(frames_.rows(), "fn", "line"))
      .Raw("stacks", PairsJson(stacks_.rows(), "callers", "frame"));
}

}  // namespace perfd

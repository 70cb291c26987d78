#include "daemon/tasks/task_finder.h"

#include <cstring>
#include <mutex>

#include <fmt/format.h>

#include "daemon/object/object_file.h"
#include "daemon/runtime/live_processes.h"
#include "daemon/tasks/asyncio/asyncio.h"
#include "daemon/tasks/go/goroutines.h"

namespace perfd {
namespace {

constexpr size_t kMostGoFiles = 256;

std::optional<TaskSource> FindAsyncio(const Image& image) {
  const std::shared_ptr<const Interpreter>& interpreter = image.interpreter;
  const DefinedSymbol* runtime = interpreter->Symbol("_PyRuntime");
  const Mapping* mapping = WidestMapping(image, interpreter->code_serial);
  const std::optional<uint64_t> bias = mapping == nullptr ? std::nullopt : LoadBias(*mapping);
  if (runtime == nullptr || !bias) return std::nullopt;
  return TaskSource{.path = mapping->code->path,
                    .open = [interpreter, address = runtime->address + *bias](ObjectStore&) {
                      return asyncio::NewAsyncioReader(*interpreter, address);
                    }};
}

}  // namespace

// What the processes of one program share, so that a build's compilers ask the helper only once.
struct TaskFinder::GoFile {
  absl::StatusOr<std::shared_ptr<const go::Layout>> Layout(ObjectStore& objects, ObjectFile& file) {
    const std::lock_guard lock(mutex);
    if (layout != nullptr) return layout;
    absl::StatusOr<GoRuntimeRequest::Reply> reply = objects.AskBriefly(file, go::LayoutRequest());
    PERFD_TRY(WithContext(reply.status(), "cannot be read, so its goroutines are not recorded"));
    PERFD_ASSIGN(go::Layout found, go::LayoutFrom(*std::move(reply)));
    return layout = std::make_shared<const go::Layout>(std::move(found));
  }

  std::mutex mutex;
  std::shared_ptr<const go::Layout> layout;
};

std::optional<TaskSource> TaskFinder::FindGo(const Image& image) {
  for (const auto& [end, mapping] : image.space.current()) {
    const std::shared_ptr<ObjectFile>& file = mapping.code->file;
    if (file == nullptr || !file->has_go()) continue;
    const std::optional<uint64_t> bias = LoadBias(mapping);
    if (!bias) continue;
    if (go_files_.size() >= kMostGoFiles) go_files_.clear();
    std::shared_ptr<GoFile>& shared = go_files_[file->id()];
    if (shared == nullptr) shared = std::make_shared<GoFile>();
    // A copy of its own, since another thread keeps the first.
    const Mapping code{mapping.start, end, mapping.file_offset,
                       std::make_shared<Code>(*mapping.code)};
    const auto open = [shared = shared, file = file, code, bias = *bias](
                          ObjectStore& objects) -> absl::StatusOr<std::unique_ptr<TaskReader>> {
      PERFD_ASSIGN(auto layout, shared->Layout(objects, *file));
      const auto function_at = [store = objects.Share(), file](uint64_t address) {
        return store->AskBriefly(*file, GoStartRequest{address})
            .value_or(GoStartRequest::Reply{})
            .function;
      };
      return go::NewGoroutineReader({std::move(layout), code, bias, function_at});
    };
    return TaskSource{.path = mapping.code->path, .code = code, .open = open};
  }
  return std::nullopt;
}

std::optional<TaskSource> TaskFinder::Find(const perfd_header& header, const Image& image) {
  const bool is_python =
      image.interpreter != nullptr &&
      FindRuntime(image.interpreter->for_probes.runtime)->kind() == FrameKind::kPython;
  std::optional<TaskSource> source = is_python ? FindAsyncio(image) : FindGo(image);
  if (!source) return source;
  source->pid = static_cast<int32_t>(header.pid);
  source->start_stack = header.start_stack;
  const std::string_view name(header.process_name,
                              strnlen(header.process_name, sizeof(header.process_name)));
  source->subject = {fmt::format("tasks {}", header.pid), ProcessSubject(source->pid, name).name};
  return source;
}

}  // namespace perfd

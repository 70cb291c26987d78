#include "cli/analysis/own_code.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include <fmt/format.h>

#include "base/text.h"
#include "cli/text/matching.h"

namespace perfd {
namespace {

// A Java file has only its package's folders, so the best known libraries go by those.
bool IsJavaLibrary(std::string_view path) {
  return BeginsWithAny(path, {"java/",
                              "javax/",
                              "jakarta/",
                              "jdk/",
                              "sun/",
                              "com/sun/",
                              "kotlin/",
                              "kotlinx/",
                              "scala/",
                              "clojure/",
                              "groovy/",
                              "org/apache/",
                              "org/springframework/",
                              "org/hibernate/",
                              "org/eclipse/",
                              "org/junit/",
                              "org/slf4j/",
                              "org/postgresql/",
                              "ch/qos/logback/",
                              "io/netty/",
                              "io/grpc/",
                              "com/google/",
                              "com/fasterxml/",
                              "com/mysql/",
                              "com/zaxxer/"});
}

bool IsLibrarySource(std::string_view path) {
  static constexpr std::string_view kFolders[] = {
      "/site-packages/", "/dist-packages/", "/lib/python3",
      "/lib/perl5/",     "/node_modules/",  "/.cargo/",
      "/.rustup/",       "/pkg/mod/",       "/vendor/",
      "/third_party/",   "/_deps/",         "/include/c++/",
      "/sysdeps/",       "/libstdc++-v3/",  "/deps/uv/",
      "/deps/v8/",       "/libuv",          "/golang.org/toolchain",
      "/libgomp/",       "/Python-3.",      "/cpython/",
      "/lib/rustlib/",   "/src/hotspot/",   "/glibc-",
      "/lib/ruby/",      "/gems/"};
  return BeginsWithAny(
             path, {"/usr/include/", "/usr/lib/", "/usr/lib64/", "/usr/share/", "/lib/",
                    "/usr/local/include/", "/usr/local/lib/", "/usr/local/go/",
                    "/usr/local/share/perl", "/usr/src/rustc", "/rustc/", "/cargo/", "/rust/deps/",
                    "library/", "node:", "<frozen ", "<built-in>", "<internal:"}) ||
         std::ranges::any_of(kFolders, [&](auto folder) { return path.find(folder) != path.npos; });
}

bool IsSharedLibrary(std::string_view path) {
  return path.ends_with(".so") || BaseName(path).find(".so.") != path.npos || path == "[vdso]";
}

bool IsSystemLibrary(std::string_view path) {
  return IsSharedLibrary(path) && BeginsWithAny(path, {"/usr/lib", "/lib", "["});
}

// The libraries that every program stands on. Their names say how it waited, and not for what.
bool IsLanguageRuntime(std::string_view path) {
  return BeginsWithAny(BaseName(path), {"libc.so", "libc-", "libpthread", "ld-", "libstdc++",
                                        "libc++", "libgcc_s", "libm.so", "[vdso]"});
}

// The same, where it is linked into the program.
bool IsPrimitive(std::string_view function) {
  return BeginsWithAny(function, {"runtime.", "internal/", "sync."}) ||
         IsCancellationWrapper(function);
}

// Go's standard library lies beside its runtime, wherever that was installed. With -trimpath it has
// no folder at all, and is told from a module by having no dot in its first name.
class GoLibrary {
 public:
  explicit GoLibrary(const Tables& tables) : tables_(tables) {
    for (const Frame& frame : tables.frames) {
      const std::string& file = tables[frame.file];
      const size_t folder = file.rfind("runtime/");
      if (folder != file.npos && tables[frame.function].starts_with("runtime.")) {
        roots_.try_emplace(frame.module, file.substr(0, folder));
      }
      if (tables[frame.function] == "main.main")
        main_module_ = file.substr(0, file.find('/')) + "/";
    }
  }

  bool Holds(const Frame& frame) const {
    const auto root = roots_.find(frame.module);
    if (root == roots_.end()) return false;
    const std::string_view file = tables_[frame.file];
    const std::string_view function = tables_[frame.function];
    if (function.starts_with("runtime.")) return true;
    if (function.starts_with("main.")) return false;
    if (!root->second.empty()) return file.starts_with(root->second);
    const std::string_view top = file.substr(0, file.find('/'));
    return !top.empty() && top.find('.') == top.npos && !file.starts_with(main_module_);
  }

 private:
  const Tables& tables_;
  std::map<ModuleId, std::string> roots_;
  std::string main_module_ = "/";
};

// An interpreter's or a library's own sources, by what they define. A build leaves their paths
// relative, or in any folder.
bool IsRuntimeFunction(std::string_view function) {
  return BeginsWithAny(function, {"uv_", "v8::", "node::", "_Py", "Py_", "PyEval_", "PyObject_",
                                  "PyThread_", "pymain_", "Perl_", "__libc_", "_dl_"});
}

// gcc 14 can lose the record that a loop was inlined, and leave its caller with the library's line.
bool HasBorrowedLine(const Tables& tables, const Frame& frame) {
  const std::string_view function = tables[frame.function];
  return !frame.inlined && tables[frame.file].starts_with("/usr/include/c++/") &&
         !BeginsWithAny(function, {"_", "operator"}) && function.find("std::") > function.find('(');
}

std::vector<bool> FindOwnByDefault(const Tables& tables) {
  const GoLibrary go(tables);
  std::set<std::pair<ModuleId, StringId>> runtime_files;
  for (const Frame& frame : tables.frames) {
    if (frame.kind == FrameKind::kNative && IsRuntimeFunction(tables[frame.function])) {
      runtime_files.emplace(frame.module, frame.file);
    }
  }
  std::vector<signed char> is_library(tables.strings.size(), -1);
  const auto is_library_source = [&](StringId file) {
    signed char& known = is_library[Index(file)];
    if (known < 0) known = IsLibrarySource(tables[file]);
    return known != 0;
  };
  std::vector<bool> own;
  for (const Frame& frame : tables.frames) {
    const bool native = frame.kind == FrameKind::kNative;
    own.push_back(
        frame.file != StringId{} && frame.line != 0 && frame.kind != FrameKind::kKernel &&
        frame.role == FrameRole::kOrdinary &&
        (!is_library_source(frame.file) || HasBorrowedLine(tables, frame)) &&
        !(frame.kind == FrameKind::kJava && IsJavaLibrary(tables[frame.file])) &&
        !(native && IsSystemLibrary(tables[tables[frame.module].path])) &&
        !(native && (go.Holds(frame) || runtime_files.contains({frame.module, frame.file}))));
  }
  return own;
}

// A relative path may be any run of whole components, since recordings come from other machines.
std::vector<std::string> FolderForms(const std::vector<std::string>& paths) {
  std::vector<std::string> forms;
  for (const std::string& path : paths) {
    std::error_code ignored;
    forms.push_back((std::filesystem::absolute(path, ignored) / "").lexically_normal());
    if (!path.starts_with('/')) {
      forms.push_back("/" + (std::filesystem::path(path) / "").lexically_normal().string());
    }
  }
  return forms;
}

}  // namespace

bool IsCancellationWrapper(std::string_view function) {
  return BeginsWithAny(function, {"__syscall_cancel", "__internal_syscall_cancel"});
}

std::vector<bool> FindOwnCode(const Tables& tables, const std::vector<std::string>& paths) {
  if (paths.empty()) return FindOwnByDefault(tables);
  const std::vector<std::string> forms = FolderForms(paths);
  const auto is_inside = [&](StringId path) {
    const std::string padded = fmt::format("/{}/", tables[path]);
    return std::ranges::any_of(forms, [&](auto& form) { return padded.find(form) != padded.npos; });
  };
  std::vector<bool> own;
  for (const Frame& frame : tables.frames) {
    own.push_back(is_inside(frame.file) ||
                  (is_inside(tables[frame.module].path) && !IsLibrarySource(tables[frame.file])));
  }
  return own;
}

std::vector<StackId> FindPlaces(const Tables& tables, const std::vector<bool>& own_frames) {
  // How well a frame stands for a stack. The deepest of the best rank wins.
  enum Rank : uint8_t { kKernel, kRuntime, kUnnamed, kLibrary, kProgram, kOwn };
  std::vector<Rank> module_ranks;
  for (const Module& module : tables.modules) {
    const std::string& path = tables[module.path];
    module_ranks.push_back(IsLanguageRuntime(path) ? kRuntime
                           : IsSharedLibrary(path) ? kLibrary
                                                   : kProgram);
  }
  const auto rank_of = [&](const Stack& node) {
    const Frame& frame = tables[node.frame];
    const Rank module = module_ranks[Index(frame.module)];
    if (own_frames[Index(node.frame)]) return kOwn;
    if (frame.kind == FrameKind::kKernel) return kKernel;
    if (module == kRuntime || IsPrimitive(tables[frame.function])) return kRuntime;
    if (frame.function == StringId{}) return kUnnamed;
    const Frame& caller = tables[tables[node.callers].frame];
    const bool stands_in = caller.function == StringId{} && caller.module != ModuleId{} &&
                           module_ranks[Index(caller.module)] == kProgram;
    return stands_in ? kProgram : module;
  };

  std::vector<StackId> places(tables.stacks.size());
  std::vector<Rank> ranks(tables.stacks.size());
  for (size_t id = 1; id < places.size(); ++id) {
    const Stack& node = tables.stacks[id];
    Rank rank = rank_of(node);
    // Every stack starts at _start, and every cut one at its marker, so neither says anything.
    if (node.callers == StackId{} && rank == kProgram) rank = kRuntime;
    const size_t callers = Index(node.callers);
    places[id] = rank >= ranks[callers] ? static_cast<StackId>(id) : places[callers];
    ranks[id] = std::max(rank, ranks[callers]);
  }
  return places;
}

FrameId DeepestLibraryFrame(const Tables& tables, StackId stack, StackId place) {
  for (; stack != place; stack = tables[stack].callers) {
    const Frame& frame = tables[tables[stack].frame];
    if (frame.function != StringId{} && !frame.inlined && frame.kind != FrameKind::kKernel &&
        !IsLanguageRuntime(tables[tables[frame.module].path]) &&
        !IsPrimitive(tables[frame.function])) {
      return tables[stack].frame;
    }
  }
  return {};
}

}  // namespace perfd

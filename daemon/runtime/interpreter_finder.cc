#include "daemon/runtime/interpreter_finder.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "daemon/object/object_file.h"

namespace perfd {
namespace {

constexpr size_t kMostExaminedFiles = 4096;
constexpr size_t kMostWarnings = 64;

bool MayHoldInterpreter(const Code& code, const Image& image) {
  // The executable's path may end in " (deleted)".
  return code.file != nullptr && (image.executable.starts_with(code.path) ||
                                  std::ranges::any_of(Runtimes(), [&](const Runtime* runtime) {
                                    return BaseName(code.path).starts_with(runtime->library());
                                  }));
}

bool UsesMusl(const Image& image) {
  return std::ranges::any_of(image.space.current(), [](const auto& item) {
    const std::string& path = item.second.code->path;
    return path.find("musl") != std::string::npos &&
           (BaseName(path).starts_with("ld-musl") || BaseName(path) == "libc.so");
  });
}

// As the kernel has it for a program, less the load bias.
uint64_t StartOfCode(const ObjectFile& file) {
  const auto first = std::ranges::find(file.segments(), true, &LoadSegment::executable);
  return first == file.segments().end() ? 0 : first->address;
}

}  // namespace

Readiness InterpreterFinder::Examine(const perfd_header& header, Image& image,
                                     std::vector<std::string>& notices) {
  Readiness readiness;
  if (header.start_stack == 0) return readiness;
  bool just_found = false;
  if (image.interpreter == nullptr && image.files_examined != image.files_opened) {
    readiness = Find(image, notices);
    if (readiness.progress == Progress::kDone) image.files_examined = image.files_opened;
    just_found = true;
  }
  if (image.interpreter != nullptr) Announce(header.program, image, just_found);
  return readiness;
}

Readiness InterpreterFinder::Find(Image& image, std::vector<std::string>& notices) {
  Readiness readiness;
  for (const auto& [end, mapping] : image.space.current()) {
    const Code& code = *mapping.code;
    if (!MayHoldInterpreter(code, image)) continue;
    Candidate& candidate = CandidateFor(code);
    if (candidate.symbols && readiness.Check(candidate.symbols)) {
      // If it has none, its native frames will say what is wrong with the file.
      const auto job = std::exchange(candidate.symbols, {});
      if (job.result().ok()) {
        candidate.interpreter = Recognise(code, *job.result(), UsesMusl(image), notices);
      }
    }
    image.interpreter = candidate.interpreter;
    if (image.interpreter != nullptr) return {};
  }
  return readiness;
}

InterpreterFinder::Candidate& InterpreterFinder::CandidateFor(const Code& code) {
  if (const auto known = files_.find(code.serial); known != files_.end()) return known->second;
  if (files_.size() >= kMostExaminedFiles) files_.clear();
  SymbolsRequest request;
  for (const Runtime* runtime : Runtimes()) {
    std::ranges::move(runtime->Symbols(), std::back_inserter(request.names));
  }
  const auto ask = [file = code.file, request = std::move(request)](ObjectStore& objects) {
    return objects.FindSymbols(*file, request);
  };
  return files_[code.serial] = {background_.Run(code.file->subject(), Lane::kRules, ask)};
}

std::shared_ptr<const Interpreter> InterpreterFinder::Recognise(const Code& code,
                                                                const SymbolsRequest::Reply& reply,
                                                                bool musl,
                                                                std::vector<std::string>& notices) {
  Interpreter interpreter{.code_serial = code.serial};
  for (const DefinedSymbol& symbol : reply.symbols) interpreter.symbols[symbol.name] = symbol;

  for (const Runtime* runtime : Runtimes()) {
    absl::StatusOr<perfd_interpreter> found = runtime->Recognise(interpreter.symbols);
    if (found.ok() && (!IsTriedHere(runtime->name(), found->version) || (kOnArm64 && musl))) {
      found = UntriedHere();
    }
    if (found.ok()) {
      interpreter.for_probes = *found;
      interpreter.for_probes.runtime = IdOf(*runtime);
      if (found->globals != 0) interpreter.for_probes.globals -= StartOfCode(*code.file);
      return std::make_shared<const Interpreter>(std::move(interpreter));
    }
    if (!absl::IsNotFound(found.status()) && warned_.size() < kMostWarnings &&
        warned_.insert(code.path).second) {
      notices.push_back(fmt::format("{} {}", code.path, Message(found.status())));
    }
  }
  return nullptr;
}

// One program can load different interpreters in different processes. The newest process wins.
void InterpreterFinder::Announce(uint32_t program, const Image& image, bool just_found) {
  const uint64_t serial = image.interpreter->code_serial;
  const auto known = told_.find(program);
  if (known != told_.end() && (!just_found || known->second == serial)) return;
  if (told_.size() >= PERFD_INTERPRETERS) {
    tell_(told_.begin()->first, nullptr);
    told_.erase(told_.begin());
  }
  perfd_interpreter for_probes = image.interpreter->for_probes;
  for_probes.musl = UsesMusl(image);
  tell_(program, &for_probes);
  told_[program] = serial;
}

}  // namespace perfd

#include "object/helper/answers.h"

#include <algorithm>

#include <absl/container/flat_hash_set.h>

#include "object/helper/describe.h"
#include "object/helper/go_runtime.h"
#include "object/helper/instruction_set.h"
#include "object/helper/probe_sites.h"
#include "object/helper/relocations.h"
#include "object/helper/tabulate_names.h"
#include "object/helper/tabulate_rules.h"
#include "object/helper/variables.h"

namespace perfd {
namespace {

DescribeRequest::Reply Answer(Binary& binary, const DescribeRequest& request) {
  return Describe(binary.elf(), request);
}

RuleBlock Answer(Binary& binary, const RulesRequest& request) {
  return TabulateRules(binary, request.block);
}

UnwindRule Answer(Binary& binary, const InferRuleRequest& request) {
  const std::optional<uint64_t> address =
      binary.elf().AddressOf(request.offset - request.after_call);
  return address ? InferRule(binary, *address + request.after_call, request.after_call)
                 : UnwindRule{};
}

SymbolsRequest::Reply Answer(Binary& binary, const SymbolsRequest& request) {
  constexpr uint64_t kMostTableBytes = 1024;
  const ElfFile& elf = binary.elf();
  SymbolsRequest::Reply reply;
  absl::flat_hash_set<std::string_view> missing(request.names.begin(), request.names.end());
  const auto keep_if_asked = [&](std::string_view name, const Elf64_Sym& symbol) {
    if (missing.erase(name) == 0) return;
    DefinedSymbol& found = reply.symbols.emplace_back(DefinedSymbol{
        std::string(name), elf.OffsetOf(symbol.st_value).value_or(0), symbol.st_size});
    found.address = symbol.st_value;
    const std::string contents =
        LoadedBytes(elf, symbol.st_value, std::min(symbol.st_size, kMostTableBytes));
    contents.copy(reinterpret_cast<char*>(&found.first_bytes), sizeof(found.first_bytes));
    const bool is_variable = ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT;
    if (is_variable && contents.size() > sizeof(found.first_bytes)) found.table = contents;
  };
  ForEachSymbol(elf, SHT_DYNSYM, keep_if_asked);
  if (!missing.empty()) ForEachSymbol(elf, SHT_SYMTAB, keep_if_asked);
  return reply;
}

ObjectNames Answer(Binary& binary, const NamesRequest& request) { return binary.Name(request); }

UnpackRequest::Reply Answer(Binary& binary, const UnpackRequest& request) {
  return binary.UnpackDwarf(request.position);
}

NameBlock Answer(Binary& binary, const NameBlockRequest& request) {
  return TabulateNames(binary, request.block);
}

FunctionsRequest::Reply Answer(Binary& binary, const FunctionsRequest& request) {
  return FindFunctions(binary, request.names);
}

MarksRequest::Reply Answer(Binary& binary, const MarksRequest&) { return FindMarks(binary.elf()); }

VariablesRequest::Reply Answer(Binary& binary, const VariablesRequest& request) {
  return {NameVariables(binary, request.offsets)};
}

GoRuntimeRequest::Reply Answer(Binary& binary, const GoRuntimeRequest& request) {
  if (binary.go() == nullptr) return {};
  GoRuntimeRequest::Reply reply = DescribeGoRuntime(binary.elf(), *binary.go(), request);
  binary.ReleasePages();
  return reply;
}

GoStartRequest::Reply Answer(Binary& binary, const GoStartRequest& request) {
  return {binary.go() == nullptr ? "" : binary.go()->UnwrappedName(request.address)};
}

template <class Request>
absl::StatusOr<std::string> AnswerBytes(Binary& binary, std::string_view bytes) {
  PERFD_ASSIGN(const Request request, wire::Decode<Request>(bytes));
  return wire::Encode<typename Request::Reply>(Answer(binary, request));
}

}  // namespace

absl::StatusOr<std::string> AnswerRequest(Binary& binary, RequestKind kind,
                                          std::string_view bytes) {
  const bool reads_code = kind == RequestKind::kRules || kind == RequestKind::kInferRule ||
                          kind == RequestKind::kFunctions;
  if (reads_code && binary.elf().machine().elf_machine != kInstructionSet.elf_machine) {
    return absl::UnimplementedError("it is another machine's code");
  }
  switch (kind) {
    case RequestKind::kDescribe:
      return AnswerBytes<DescribeRequest>(binary, bytes);
    case RequestKind::kRules:
      return AnswerBytes<RulesRequest>(binary, bytes);
    case RequestKind::kInferRule:
      return AnswerBytes<InferRuleRequest>(binary, bytes);
    case RequestKind::kSymbols:
      return AnswerBytes<SymbolsRequest>(binary, bytes);
    case RequestKind::kNames:
      return AnswerBytes<NamesRequest>(binary, bytes);
    case RequestKind::kFunctions:
      return AnswerBytes<FunctionsRequest>(binary, bytes);
    case RequestKind::kMarks:
      return AnswerBytes<MarksRequest>(binary, bytes);
    case RequestKind::kVariables:
      return AnswerBytes<VariablesRequest>(binary, bytes);
    case RequestKind::kGoRuntime:
      return AnswerBytes<GoRuntimeRequest>(binary, bytes);
    case RequestKind::kGoStart:
      return AnswerBytes<GoStartRequest>(binary, bytes);
    case RequestKind::kUnpack:
      return AnswerBytes<UnpackRequest>(binary, bytes);
    case RequestKind::kNameBlock:
      return AnswerBytes<NameBlockRequest>(binary, bytes);
  }
  return absl::UnimplementedError("perfd-object is of another version; restart perfd");
}

}  // namespace perfd

// What can be asked of the helper program, perfd-object. Each request is about one file.
//
// To add one: a RequestKind, a struct like those below, an `Answer` overload with its `case` in
// object/helper/answers.cc, and a line in tests/fuzz/wire_fuzzer.cc. Send it with ObjectStore::Ask
// or HelperProcess::Ask.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/naming.h"
#include "object/protocol/unwind_rule.h"
#include "object/protocol/wire.h"

namespace perfd {

enum class RequestKind : uint8_t {
  kDescribe,
  kRules,
  kInferRule,
  kSymbols,
  kNames,
  kFunctions,
  kMarks,
  kVariables,
  kGoRuntime,
  kGoStart,
  kUnpack,
  kNameBlock,
};

// One function at an address.
struct SourceFrame {
  std::string function;  // demangled; empty unless certain
  std::string file;
  uint32_t line = 0;
  PERFD_FIELDS(function, file, line)
};

struct Location {
  std::vector<SourceFrame> frames;  // the real function, then those inlined into it; or none
  uint64_t entry = 0;               // the file offset where its unwind entry starts, if it has one
  PERFD_FIELDS(frames, entry)
};

// What naming did with a file's DWARF.
enum class DwarfUse : uint8_t {
  kNoneOrOpen,
  kOpened,    // which is most of the cost
  kTooLarge,  // for the request's limit, so the names are from symbols
};

struct ObjectNames {
  std::string build_id;
  Naming naming = Naming::kNothing;
  std::string advice;  // why names are missing, and what to install
  std::vector<Location> locations;
  DwarfUse dwarf{};
  PERFD_FIELDS(build_id, naming, advice, locations, dwarf)
};

// A part of a file that the loader maps.
struct LoadSegment {
  uint64_t offset = 0;
  uint64_t address = 0;  // that it was linked at
  uint64_t size_bytes = 0;
  bool executable = false;
  PERFD_FIELDS(offset, address, size_bytes, executable)
};

struct DescribeRequest {
  static constexpr RequestKind kKind = RequestKind::kDescribe;
  struct Reply {
    std::string build_id;   // lower-case hexadecimal; may be empty
    bool has_code = false;  // unlike a separate debug file
    uint64_t digest = 0;
    std::vector<LoadSegment> segments;
    bool has_go = false;
    PERFD_FIELDS(build_id, has_code, digest, segments, has_go)
  };
  uint64_t seed = 0;   // of the digest, so that nobody can prepare two files with the same
  bool whole = false;  // or else a large file's digest is of some of its pages
  PERFD_FIELDS(seed, whole)
};

// The rules that the file's tables give.
struct RulesRequest {
  static constexpr RequestKind kKind = RequestKind::kRules;
  using Reply = RuleBlock;
  uint64_t block = 0;  // the file offset over RuleBlock::kBytes
  PERFD_FIELDS(block)
};

// The rule that the instructions imply, where the tables have none.
struct InferRuleRequest {
  static constexpr RequestKind kKind = RequestKind::kInferRule;
  using Reply = UnwindRule;
  uint64_t offset = 0;  // of the next instruction to run
  bool after_call = false;
  PERFD_FIELDS(offset, after_call)
};

struct DefinedSymbol {
  std::string name;
  uint64_t offset = 0;  // in the file; 0 if it has no contents there
  uint64_t size_bytes = 0;
  uint64_t first_bytes = 0;  // of its contents, up to eight
  uint64_t address = 0;      // that it was linked at
  std::string table;         // a variable's contents past eight bytes: all of them, up to 1 KiB
  PERFD_FIELDS(name, offset, size_bytes, first_bytes, address, table)
};

// Those of the names that the file itself defines.
struct SymbolsRequest {
  static constexpr RequestKind kKind = RequestKind::kSymbols;
  struct Reply {
    std::vector<DefinedSymbol> symbols;
    PERFD_FIELDS(symbols)
  };
  std::vector<std::string> names;
  PERFD_FIELDS(names)
};

// The reply's `advice` is only what is wrong with the files that the helper saw, if anything.
struct NamesRequest {
  static constexpr RequestKind kKind = RequestKind::kNames;
  using Reply = ObjectNames;
  std::vector<uint64_t> offsets;
  uint64_t unpack_below_bytes = UINT64_MAX;  // DWARF that unpacks to as much is left alone
  PERFD_FIELDS(offsets, unpack_below_bytes)
};

// The globals at these places, each given as the file offset that it would have if the mapping of
// the file's code went on that far.
struct VariablesRequest {
  static constexpr RequestKind kKind = RequestKind::kVariables;
  struct Reply {
    std::vector<std::string> names;  // "accounts", "accounts+0x28" or empty
    PERFD_FIELDS(names)
  };
  std::vector<uint64_t> offsets;
  PERFD_FIELDS(offsets)
};

// The helper can open nothing. While it works on a request, it asks its client for other files.
struct FileQuery {
  enum class Kind : uint8_t {
    kDebugFile,   // `name` is the debuglink, if any
    kSupplement,  // dwz's shared file, or a .debug_sup; `name` is its path
    kSplitUnit,   // `name` is the path of a .dwo
    kPackage,     // a .dwp, which is named after the file
    kUnpacked,    // all the replies to UnpackRequests, if the client has kept them
  };
  Kind kind = Kind::kDebugFile;
  std::string build_id;
  std::string name;
  uint32_t skip = 0;  // how many candidates it has turned down
  PERFD_FIELDS(kind, build_id, name, skip)
};

}  // namespace perfd

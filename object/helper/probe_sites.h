// The instructions that uprobes go on.
#pragma once

#include "object/helper/binary.h"
#include "object/protocol/probe_requests.h"

namespace perfd {

FunctionsRequest::Reply FindFunctions(Binary& binary, const std::vector<std::string>& names);
MarksRequest::Reply FindMarks(const ElfFile& file);

// Fills in the ways out of the function at this address. `cold_parts` are the addresses of the
// pieces that the compiler moved out of it, and `data` is from DataInCode.
void FindExits(Binary& binary, uint64_t address, const std::vector<uint64_t>& cold_parts,
               std::span<const uint64_t> data, ProbedFunction& function);

}  // namespace perfd

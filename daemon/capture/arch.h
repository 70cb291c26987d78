// All that the daemon knows of x86-64, apart from its unwinder. Registers are described in
// bpf/arch/x86_64_records.h, and system calls are named from the build's own headers.
#pragma once

#include <string_view>

#ifndef __x86_64__
#error "perfd captures only on x86-64"
#endif

namespace perfd::arch {

// How the names of the kernel's own entry points start, without their leading underscores.
inline constexpr std::string_view kInterruptEntries =
    "asm_sysvec_ asm_common_interrupt sysvec_ common_interrupt fred_extint";
inline constexpr std::string_view kTrapEntries =
    "asm_exc_int3 exc_int3 asm_exc_debug exc_debug noist_exc_debug";
inline constexpr std::string_view kPageFaultEntries = "asm_exc_page_fault exc_page_fault";

// Each has the arguments that `on_fault` reads.
inline constexpr const char* kFaultTracepoints[] = {"page_fault_user", "page_fault_kernel"};

}  // namespace perfd::arch

// What loading the probes and reading kernel stacks need to know of the instruction set. Registers
// are described in bpf/arch/, and system calls are named from the build's own headers.
#pragma once

#include <array>
#include <string_view>

namespace perfd::arch {

// The entries are how the names of the kernel's own entry points start, without their leading
// underscores. Each of the tracepoints has the arguments that `on_fault` reads.
#ifdef __aarch64__

inline constexpr std::string_view kInterruptEntries =
    "el0_interrupt el1_interrupt el0t_64_irq el1h_64_irq el0t_32_irq gic_handle_irq";
inline constexpr std::string_view kTrapEntries = "el0_dbg el0_brk64 el0_softstp";
inline constexpr std::string_view kPageFaultEntries = "el0_da el0_ia do_mem_abort";
inline constexpr std::array<const char*, 0> kFaultTracepoints = {};

#else

inline constexpr std::string_view kInterruptEntries =
    "asm_sysvec_ asm_common_interrupt sysvec_ common_interrupt fred_extint";
inline constexpr std::string_view kTrapEntries =
    "asm_exc_int3 exc_int3 asm_exc_debug exc_debug noist_exc_debug";
inline constexpr std::string_view kPageFaultEntries = "asm_exc_page_fault exc_page_fault";
inline constexpr std::array kFaultTracepoints = {"page_fault_user", "page_fault_kernel"};

#endif

}  // namespace perfd::arch

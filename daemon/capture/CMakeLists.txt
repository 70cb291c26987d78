# The system calls' names, from the C library's copy of the kernel's table.
separate_arguments(flags NATIVE_COMMAND "${CMAKE_CXX_FLAGS}")
execute_process(COMMAND ${CMAKE_CXX_COMPILER} ${flags} -dM -E -x c -include asm/unistd.h /dev/null
  OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "#define __NR_[a-z0-9_]+" calls "${macros}")
list(FILTER calls EXCLUDE REGEX "__NR_(syscalls|arch_specific_syscall)$")
list(TRANSFORM calls REPLACE "^#define __NR_(.+)$" "{__NR_\\1, \"\\1\"},")
list(JOIN calls "\n" calls)
file(CONFIGURE OUTPUT ${CMAKE_BINARY_DIR}/generated/system_call_names.inc CONTENT "${calls}\n")

perfd_library(daemon_capture daemon_process perfd_bpf spdlog::spdlog)

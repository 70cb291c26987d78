# The system calls' names, from the C library's copy of the kernel's table.
find_file(UNISTD_64 asm/unistd_64.h REQUIRED)
file(STRINGS ${UNISTD_64} calls REGEX "^#define __NR_")
list(TRANSFORM calls REPLACE "^#define __NR_([a-z0-9_]+) ([0-9]+)$" "{\\2, \"\\1\"},")
list(JOIN calls "\n" calls)
file(CONFIGURE OUTPUT ${CMAKE_BINARY_DIR}/generated/system_call_names.inc CONTENT "${calls}\n")

perfd_library(daemon_capture daemon_process perfd_bpf spdlog::spdlog)

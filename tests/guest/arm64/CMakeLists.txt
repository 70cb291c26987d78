# Built here, since a compiler is slow in the guest.
add_custom_target(arm64_programs
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/build-programs ${CMAKE_CURRENT_BINARY_DIR}
    ${CMAKE_BINARY_DIR})
add_dependencies(guest_tests arm64_programs)

foreach(kernel ${PERFD_KERNELS})
  perfd_guest_python_test(Stacks.${kernel} stacks_test.py guest OPTIONS --kernel ${kernel})
endforeach()

set(runtimes ${CMAKE_SOURCE_DIR}/tests/live/runtime)
foreach(classes asyncio:Debian go:Debian java:Debian node:System perl:Perl php:Debian:DebianJit
    python:Debian ruby:Debian)
  string(REPLACE : ";" classes ${classes})
  list(POP_FRONT classes name)
  perfd_guest_python_test(Runtime.${name} ${runtimes}/${name}_test.py guest
    OPTIONS --counted-time ARGUMENTS ${classes})
endforeach()

perfd_python_test(Exchange exchange_test.py guest)

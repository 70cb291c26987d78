set(PERFD_GUEST_RUNNER ${CMAKE_CURRENT_SOURCE_DIR}/run)

# perfd_guest_test(NAME [SYSTEMD] [KERNELS PACKAGE...] [LIBRARIES TARGET...] [OPTIONS OPTION...]):
# the folder's GoogleTest files as one program, and one ctest for each kernel that runs all of it in
# one boot. The options are those of `run`.
function(perfd_guest_test name)
  cmake_parse_arguments(arg SYSTEMD "" "KERNELS;LIBRARIES;OPTIONS" ${ARGN})
  perfd_test_program(${name} guest ${arg_LIBRARIES})
  if(NOT arg_KERNELS)
    set(arg_KERNELS linux-image-amd64)
  endif()
  if(arg_SYSTEMD)
    set(boot --systemd)
  endif()
  foreach(kernel ${arg_KERNELS})
    add_test(NAME ${name}.${kernel} WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}
      COMMAND ${PERFD_GUEST_RUNNER} --kernel ${kernel} ${boot} --show ${CMAKE_BINARY_DIR}
        ${arg_OPTIONS} --timeout 840 -- $<TARGET_FILE:${name}>)
    set_tests_properties(${name}.${kernel} PROPERTIES LABELS guest TIMEOUT 900)
  endforeach()
endfunction()

perfd_all_folders()

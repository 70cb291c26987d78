set(PERFD_GUEST_RUNNER ${CMAKE_CURRENT_SOURCE_DIR}/run)
set(PERFD_KERNELS linux-image-amd64)
cmake_host_system_information(RESULT release QUERY DISTRIB_VERSION_CODENAME)
if(release STREQUAL bookworm) # Debian 12 has a newer kernel beside its usual one
  list(APPEND PERFD_KERNELS linux-image-6.12-amd64)
endif()
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  list(APPEND PERFD_GUEST_RUNNER --arm64)
  set(PERFD_KERNELS linux-image-arm64 linux-image-6.12-arm64-16k)
endif()
list(GET PERFD_KERNELS 0 PERFD_USUAL_KERNEL)

# perfd_guest_test(NAME [SYSTEMD] [KERNELS PACKAGE...] [LIBRARIES TARGET...] [OPTIONS OPTION...]):
# the folder's GoogleTest files as one program, and one ctest for each kernel that runs all of it in
# one boot. The options are those of `run`.
function(perfd_guest_test name)
  cmake_parse_arguments(arg SYSTEMD "" "KERNELS;LIBRARIES;OPTIONS" ${ARGN})
  perfd_test_program(${name} guest ${arg_LIBRARIES})
  if(NOT arg_KERNELS)
    set(arg_KERNELS ${PERFD_USUAL_KERNEL})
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

# perfd_guest_python_test(NAME SCRIPT LABEL [OPTIONS OPTION...] [ARGUMENTS ARGUMENT...]): a unittest
# program, run in one boot.
function(perfd_guest_python_test name script label)
  cmake_parse_arguments(arg "" "" "OPTIONS;ARGUMENTS" ${ARGN})
  cmake_path(ABSOLUTE_PATH script)
  add_test(NAME ${name} WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}
    COMMAND ${PERFD_GUEST_RUNNER} --show ${CMAKE_BINARY_DIR} --timeout 1740 ${arg_OPTIONS} --
      env PYTHONPATH=${CMAKE_SOURCE_DIR}/tests/support PERFD_BUILD_DIR=${CMAKE_BINARY_DIR}
      python3 -B ${script} ${arg_ARGUMENTS})
  set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 1800 SKIP_RETURN_CODE 77)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  perfd_folders(arm64 kernel package)
else()
  perfd_folders(kernel kubernetes large package users)
endif()

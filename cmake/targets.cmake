# One folder is one target, built from every .cc file in it.

# Everything that the compiler reads but is not in the tree: protobuf headers, BPF skeletons.
add_custom_target(generated)

# Adds those of the named folders that hold a CMakeLists.txt, in order.
function(perfd_folders)
  foreach(folder ${ARGN})
    file(GLOB found CONFIGURE_DEPENDS ${folder}/CMakeLists.txt)
    if(found)
      add_subdirectory(${folder})
    endif()
  endforeach()
endfunction()

# Adds every subfolder that holds a CMakeLists.txt.
function(perfd_all_folders)
  file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
  list(TRANSFORM folders REPLACE "/CMakeLists.txt$" "")
  perfd_folders(${folders})
endfunction()

if(PERFD_PRECOMPILE)
  # All targets must agree on -pthread to share the result, and some libraries ask for it.
  target_compile_options(perfd_settings INTERFACE -pthread)
  file(CONFIGURE OUTPUT ${CMAKE_BINARY_DIR}/generated/empty.cc CONTENT "")
  add_library(precompiled OBJECT ${CMAKE_BINARY_DIR}/generated/empty.cc)
  target_link_libraries(precompiled PRIVATE perfd_settings fmt::fmt)
  target_precompile_headers(precompiled PRIVATE <algorithm> <functional> <map> <memory> <mutex>
    <optional> <set> <span> <string> <thread> <vector> <absl/container/flat_hash_map.h>
    <absl/container/flat_hash_set.h> <absl/status/statusor.h> <fmt/format.h>)
endif()

function(perfd_use_precompiled name)
  if(PERFD_PRECOMPILE)
    target_precompile_headers(${name} REUSE_FROM precompiled)
  endif()
endfunction()

# perfd_library(NAME DEPENDENCY...): the folder's sources, but for programs' *main.cc.
function(perfd_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "[/_]main\\.cc$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC perfd_settings ${ARGN})
  perfd_use_precompiled(${name})
endfunction()

# perfd_test_program(NAME LABEL DEPENDENCY...): the folder's GoogleTest files as
# build/tests/bin/NAME. LABEL is unit (no privileges), live (the real kernel) or guest (QEMU).
function(perfd_test_program name label)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE test_support GTest::gmock GTest::gtest_main ${ARGN})
  target_compile_options(${name} PRIVATE -O0) # optimising test bodies triples their build time
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests/bin)
  perfd_use_precompiled(${name})
  add_dependencies(${label}_tests ${name})
endfunction()

# perfd_test(NAME LABEL DEPENDENCY...): that program, with each of its tests as a ctest.
function(perfd_test name label)
  perfd_test_program(${name} ${label} ${ARGN})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
    PROPERTIES LABELS ${label} TIMEOUT 900)
endfunction()

# perfd_python_test(NAME SCRIPT LABEL): a unittest program, which may import from tests/support.
function(perfd_python_test name script label)
  add_test(NAME ${name} COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 900 SKIP_RETURN_CODE 77 ENVIRONMENT
    "PYTHONPATH=${CMAKE_SOURCE_DIR}/tests/support;PERFD_BUILD_DIR=${CMAKE_BINARY_DIR}")
endfunction()

# perfd_workload(SOURCE [FLAG...]): a program with a known answer, as build/tests/workloads/STEM.
function(perfd_workload source)
  cmake_path(GET source STEM name)
  add_executable(workload_${name} ${source})
  target_include_directories(workload_${name} PRIVATE ${CMAKE_SOURCE_DIR})
  target_compile_options(workload_${name} PRIVATE -O2 -g -fomit-frame-pointer
    -Wall -Wextra ${PERFD_WERROR_FLAG} -Wno-missing-field-initializers ${ARGN})
  target_link_libraries(workload_${name} PRIVATE Threads::Threads)
  # No ccache: it would put another checkout's paths into the debug information.
  set_target_properties(workload_${name} PROPERTIES OUTPUT_NAME ${name} CXX_COMPILER_LAUNCHER ""
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests/workloads)
  add_dependencies(workloads workload_${name})
endfunction()

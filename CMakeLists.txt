cmake_minimum_required(VERSION 3.25)
project(perfd VERSION 0.2.0 LANGUAGES C CXX)

option(PERFD_TESTS "Build the tests and benchmarks" ON)
option(PERFD_PRECOMPILE "Precompile the libraries' headers, for quick rebuilds with clang" OFF)
option(PERFD_WERROR "Make warnings errors. The presets do if CI is set" OFF)
set(PERFD_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")

include(GNUInstallDirs)
include(cmake/settings.cmake)
include(cmake/targets.cmake)

# In dependency order: a folder uses only those before it (scripts/check-includes).
perfd_folders(base proto fold object bpf daemon cli packaging)
if(PERFD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

# Compiler settings, and the libraries that several folders use. docs/installing.md lists them all.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# Line tables cost little to build and let perfd profile itself.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1 -DNDEBUG")

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${CMAKE_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${CCACHE})
endif()
include(CheckLinkerFlag)
check_linker_flag(CXX -fuse-ld=mold HAS_MOLD)
if(HAS_MOLD)
  add_link_options(-fuse-ld=mold)
endif()
add_link_options(-Wl,--as-needed)

if(PERFD_WERROR)
  set(PERFD_WERROR_FLAG -Werror)
endif()
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
  message(FATAL_ERROR "perfd runs on x86-64 and arm64, not on ${CMAKE_SYSTEM_PROCESSOR}")
endif()

# What every C++ target of ours is built with. Workloads choose their own flags.
add_library(perfd_settings INTERFACE)
target_include_directories(perfd_settings INTERFACE ${CMAKE_SOURCE_DIR})
target_include_directories(perfd_settings SYSTEM INTERFACE ${CMAKE_BINARY_DIR}/generated)
# g++ 12 reports overlaps that cannot happen in std::string's operator+ (-Wrestrict). Designated
# initialisers leave fields at their defaults on purpose.
target_compile_options(perfd_settings INTERFACE -Wall -Wextra ${PERFD_WERROR_FLAG}
  -Wno-missing-field-initializers $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
if(CMAKE_UNITY_BUILD) # g++ then takes each source for a header that other units might include
  target_compile_options(perfd_settings INTERFACE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endif()
if(PERFD_SANITIZE)
  target_compile_options(perfd_settings INTERFACE
    -fsanitize=${PERFD_SANITIZE} -fno-sanitize-recover=all)
  # Without the second, Abseil's containers get another layout than its library was built with.
  target_compile_definitions(perfd_settings INTERFACE PERFD_SANITIZED NDEBUG_SANITIZER)
  target_link_options(perfd_settings INTERFACE -fsanitize=${PERFD_SANITIZE})
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(absl REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
# Newer releases need Abseil, which only their own CMake files say.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf MODULE REQUIRED)
endif()
find_package(ZLIB REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

# A later Abseil's headers poison slots that its library, built without ASan, never clears. The
# option is linked in, since the helper gets no environment.
if(PERFD_SANITIZE MATCHES address AND absl_VERSION VERSION_GREATER 20220623)
  file(CONFIGURE OUTPUT ${CMAKE_BINARY_DIR}/generated/asan_options.cc CONTENT
    [[extern "C" const char* __asan_default_options() { return "allow_user_poisoning=0"; }]])
  add_library(asan_options OBJECT ${CMAKE_BINARY_DIR}/generated/asan_options.cc)
  target_link_libraries(perfd_settings INTERFACE $<TARGET_OBJECTS:asan_options>)
endif()

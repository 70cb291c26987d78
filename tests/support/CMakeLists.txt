perfd_library(test_support perfd_proto GTest::gtest)
target_compile_options(test_support PRIVATE -O0)
set_source_files_properties(paths.cc PROPERTIES COMPILE_DEFINITIONS
  "PERFD_SOURCE_DIR=\"${CMAKE_SOURCE_DIR}\";PERFD_BUILD_DIR=\"${CMAKE_BINARY_DIR}\"")

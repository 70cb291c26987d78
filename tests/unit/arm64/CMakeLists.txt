# arm64's rules, built for this machine and tried on cross-compiled files.
perfd_object_helper(arm64_rules aarch64)
target_sources(arm64_rules PRIVATE
  ${CMAKE_SOURCE_DIR}/daemon/unwind/frame_state.cc ${CMAKE_SOURCE_DIR}/daemon/unwind/expression.cc)
target_compile_definitions(arm64_rules PUBLIC PERFD_RULES_OF_AARCH64)
target_compile_options(arm64_rules PRIVATE -O0)
perfd_test(arm64_test unit arm64_rules)

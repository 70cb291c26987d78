# What the tests and the benchmark of stacks and names share.
perfd_library(test_stacks daemon_unwind object_helper test_support)
target_compile_options(test_stacks PRIVATE -O0)

add_executable(unwind_bench unwind_bench_main.cc)
target_link_libraries(unwind_bench PRIVATE test_stacks dw)
set_target_properties(unwind_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests/bin)

# libFuzzer targets, as build-asan/tests/bin/NAME_fuzzer. As tests, they make a short, seeded run.
# Other builds only compile them.
add_custom_target(fuzzers)

# perfd_fuzzer(NAME RUNS DEPENDENCY... [FLAGS FLAG...])
function(perfd_fuzzer name runs)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" FLAGS)
  if(NOT PERFD_SANITIZE MATCHES "fuzzer")
    add_library(${name}_fuzzer OBJECT ${name}_fuzzer.cc)
  else()
    add_executable(${name}_fuzzer ${name}_fuzzer.cc)
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
    set_target_properties(${name}_fuzzer PROPERTIES
      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests/bin)
    add_test(NAME Fuzz.${name}
      COMMAND ${name}_fuzzer -seed=1 -runs=${runs} -verbosity=0 ${arg_FLAGS})
    set_tests_properties(Fuzz.${name} PROPERTIES LABELS fuzz TIMEOUT 600)
  endif()
  target_link_libraries(${name}_fuzzer PRIVATE ${arg_UNPARSED_ARGUMENTS})
  add_dependencies(fuzzers ${name}_fuzzer)
endfunction()

perfd_fuzzer(stream 100000 perfd_proto)
perfd_fuzzer(request 100000 daemon_server)
perfd_fuzzer(runtime 1500 daemon_runtime)
perfd_fuzzer(tasks 5000 daemon_tasks test_support FLAGS -len_control=0 -max_len=512)
perfd_fuzzer(unwinder 20000 test_stacks)
# Nested messages need long inputs, which libFuzzer would not reach in a short run.
perfd_fuzzer(wire 10000 object_helper FLAGS -len_control=0 -max_len=1024)

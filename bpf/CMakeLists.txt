# Each NAME.bpf.c becomes generated/bpf/NAME.skel.h, a libbpf skeleton that holds the object.
pkg_check_modules(libbpf REQUIRED IMPORTED_TARGET GLOBAL libbpf)
find_program(BPF_CLANG clang REQUIRED)
find_program(BPF_STRIP llvm-strip REQUIRED)

# Ubuntu's bpftool is a script that fails without the running kernel's tools. Any kernel's will do.
function(check_bpftool result program)
  execute_process(COMMAND ${program} version RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
file(GLOB kernel_tools /usr/lib/linux-tools/*)
find_program(BPFTOOL bpftool PATHS /usr/sbin ${kernel_tools} VALIDATOR check_bpftool)
if(NOT BPFTOOL)
  message(FATAL_ERROR "found no bpftool that runs; install bpftool, or Ubuntu's linux-tools-generic")
endif()

# The probes see the headers of the machine that perfd is built for.
set(headers ${libbpf_INCLUDE_DIRS} ${CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES})
list(TRANSFORM headers PREPEND -idirafter)

set(out ${CMAKE_BINARY_DIR}/generated/bpf)
file(MAKE_DIRECTORY ${out})
file(GLOB sources CONFIGURE_DEPENDS *.bpf.c)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  add_custom_command(OUTPUT ${out}/${name}.skel.h
    COMMAND ${BPF_CLANG} @${CMAKE_CURRENT_SOURCE_DIR}/compile_flags.txt -I${CMAKE_SOURCE_DIR}
      -nostdlibinc ${headers} -D__${CMAKE_SYSTEM_PROCESSOR}__ ${PERFD_WERROR_FLAG}
      -fdebug-prefix-map=${CMAKE_SOURCE_DIR}=. -MD -MT ${out}/${name}.skel.h -MF ${out}/${name}.d
      -c ${source} -o ${out}/${name}.o
    COMMAND ${BPF_STRIP} -g ${out}/${name}.o
    COMMAND ${BPFTOOL} gen skeleton ${out}/${name}.o name ${name}_bpf > ${out}/${name}.skel.h
    DEPENDS ${source} compile_flags.txt
    DEPFILE ${out}/${name}.d)
  list(APPEND skeletons ${out}/${name}.skel.h)
endforeach()
add_custom_target(bpf_skeletons DEPENDS ${skeletons})
add_dependencies(generated bpf_skeletons)

add_library(perfd_bpf INTERFACE)
add_dependencies(perfd_bpf bpf_skeletons)
target_link_libraries(perfd_bpf INTERFACE PkgConfig::libbpf)

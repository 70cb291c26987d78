pkg_check_modules(object_libraries REQUIRED IMPORTED_TARGET GLOBAL
  libdw libelf libdeflate liblzma libseccomp libxxhash libzstd zlib)
find_path(DEMANGLE_HEADERS demangle.h PATH_SUFFIXES libiberty REQUIRED)

# perfd_object_helper(NAME PROCESSOR): the helper's code, with the rules of that instruction set.
function(perfd_object_helper name processor)
  set(here ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  file(GLOB sources CONFIGURE_DEPENDS ${here}/*.cc ${here}/${processor}/*.cc)
  list(REMOVE_ITEM sources ${here}/main.cc)
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} SYSTEM PRIVATE ${DEMANGLE_HEADERS})
  target_link_libraries(${name} PUBLIC perfd_settings object_protocol PkgConfig::object_libraries
    iberty $<$<STREQUAL:${processor},x86_64>:Zydis>)
endfunction()
perfd_object_helper(object_helper ${CMAKE_SYSTEM_PROCESSOR})
perfd_use_precompiled(object_helper)

add_executable(perfd-object main.cc)
target_link_libraries(perfd-object PRIVATE object_helper)
install(TARGETS perfd-object DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/perfd)

pkg_check_modules(object_libraries REQUIRED IMPORTED_TARGET libdw libelf libdeflate liblzma libseccomp libxxhash)
perfd_library(object_helper
  object_protocol absl::flat_hash_map absl::flat_hash_set PkgConfig::object_libraries PkgConfig::zstd
  ZLIB::ZLIB iberty)
add_subdirectory(${CMAKE_SYSTEM_PROCESSOR})

add_executable(perfd-object main.cc)
target_link_libraries(perfd-object PRIVATE object_helper)
install(TARGETS perfd-object DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/perfd)

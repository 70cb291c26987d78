perfd_library(perfd_base absl::status absl::statusor absl::strings absl::time absl::flat_hash_map
  absl::flat_hash_set fmt::fmt Threads::Threads)
target_compile_definitions(perfd_base PRIVATE PERFD_VERSION="${PROJECT_VERSION}")
set_source_files_properties(flags.cc PROPERTIES COMPILE_OPTIONS -O0) # runs once; builds slowly

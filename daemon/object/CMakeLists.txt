perfd_library(daemon_object object_client absl::flat_hash_map PkgConfig::zstd)
add_dependencies(daemon_object perfd-object)

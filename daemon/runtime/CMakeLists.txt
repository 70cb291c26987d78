perfd_library(daemon_runtime daemon_unwind daemon_process perfd_proto)
file(GLOB in_folders CONFIGURE_DEPENDS */*.cc)
target_sources(daemon_runtime PRIVATE ${in_folders})

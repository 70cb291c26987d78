perfd_library(daemon_tasks daemon_collect absl::inlined_vector)
file(GLOB in_folders CONFIGURE_DEPENDS */*.cc)
target_sources(daemon_tasks PRIVATE ${in_folders})

file(GLOB sources CONFIGURE_DEPENDS *.cc)
target_sources(object_helper PRIVATE ${sources})
target_link_libraries(object_helper PRIVATE Zydis)

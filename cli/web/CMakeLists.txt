# The page's scripts and styles are bundled with d3-hierarchy, and compiled in.
find_program(ESBUILD esbuild REQUIRED)
find_path(NODE_LIBRARIES d3-hierarchy/package.json NO_CMAKE_FIND_ROOT_PATH
  HINTS ENV NODE_PATH PATH_SUFFIXES share/nodejs lib/node_modules REQUIRED)
# npm keeps the licence in the package, and Debian beside its documents.
find_file(D3_LICENCE NAMES d3-hierarchy/LICENSE ../doc/node-d3-hierarchy/copyright
  PATHS ${NODE_LIBRARIES} NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH REQUIRED)

set(shell ${CMAKE_BINARY_DIR}/generated/cli/web/shell.h)
file(GLOB page CONFIGURE_DEPENDS page/*)
add_custom_command(OUTPUT ${shell}
  COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${NODE_LIBRARIES}
    ${ESBUILD} --bundle --log-level=warning --outdir=${CMAKE_CURRENT_BINARY_DIR} main.js page.css
  COMMAND ${CMAKE_COMMAND} -DBUNDLES=${CMAKE_CURRENT_BINARY_DIR} -DD3_LICENCE=${D3_LICENCE}
    -DOUTPUT=${shell} -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/page
  DEPENDS ${page} embed.cmake)
add_custom_target(page_shell DEPENDS ${shell})
add_dependencies(generated page_shell)

perfd_library(cli_web cli_formats cli_views)
add_dependencies(cli_web page_shell)

# Fills in page/page.html, and writes it to OUTPUT as two C++ strings: before and after the profile.
file(READ ${CMAKE_CURRENT_LIST_DIR}/page/page.html template)
file(READ ${BUNDLES}/main.js script)
file(READ ${BUNDLES}/page.css style)
file(READ ${D3_LICENCE} d3_licence)
set(profile ")page\";\nconstexpr char kPageAfterProfile[] = R\"page(")
string(CONFIGURE "${template}" page @ONLY)
file(WRITE ${OUTPUT} "#pragma once\nconstexpr char kPageBeforeProfile[] = R\"page(${page})page\";\n")

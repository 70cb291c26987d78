// What `report` has to say of a profile, for the page.
#pragma once

#include "cli/views/report.h"
#include "cli/web/code_tables.h"

namespace perfd {

// One of the report's views, as it prints it.
struct PageSection {
  std::string id;
  std::string title;
  std::string text;
};
// Only those that have something to show.
std::vector<PageSection> SectionsOf(const Report& report);

// `verdict`, `causes`, `sections`, `quality` and `notices` of Profile in page/data.js.
JsonObject FindingsJson(const Report& report, const std::vector<PageSection>& sections,
                        CodeTables::Importer& import);

}  // namespace perfd

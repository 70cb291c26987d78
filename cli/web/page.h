// The interactive page (docs/page.md). Its scripts are in page/. They only select, sum and draw:
// every judgement that the page shows is `report`'s or `diff`'s.
#pragma once

#include "cli/formats/writers.h"
#include "cli/views/report.h"

namespace perfd {

// What the reports below must be made with.
ReportOptions PageOptions(const CodeOptions& code);
Needs PageNeeds();

// Profile, in page/data.js. `base` may be null.
std::string ProfileJson(const Report& report, const Report* base);

// One HTML file that needs nothing else.
absl::Status WritePage(const Report& report, const Report* base, const ByteSink& sink);
// The same page without a profile. It asks for its data at addresses beside its own.
std::string ServedPage();

}  // namespace perfd

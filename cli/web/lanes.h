#pragma once

#include <functional>

#include "cli/query/profile.h"
#include "cli/text/json.h"

namespace perfd {

// `processes`, `samples` and `durationNs` of Profile in page/data.js. The busiest processes, and
// the busiest threads of each, come first. `page_site` numbers a site as the page knows it.
JsonObject LanesJson(const Profile& profile, const std::function<uint32_t(SiteId)>& page_site);

}  // namespace perfd

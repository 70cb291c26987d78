#include "cli/analysis/events.h"

namespace perfd {

std::vector<EventWeights> WeighEvents(const Profile& profile) {
  const Tables& tables = profile.tables();
  std::vector<EventWeights> events(tables.event_types.size());
  for (const EventSample& sample : profile.events) {
    EventWeights& event = events[Index(sample.type)];
    event.type = sample.type;
    event.sites.resize(tables.sites.size());
    event.sites[Index(sample.site)].ns += sample.amount;
    event.amount += sample.amount;
  }
  std::erase_if(events, [](const EventWeights& event) { return event.amount == 0; });
  std::ranges::stable_sort(events, {}, [&](const EventWeights& event) -> const std::string& {
    return tables[tables[event.type].name];
  });
  return events;
}

}  // namespace perfd

#include "cli/http/curl.h"

#include <dlfcn.h>

#include <fmt/format.h>

namespace perfd {

absl::StatusOr<Curl> LoadCurl() {
  void* library = dlopen("libcurl.so.4", RTLD_LAZY);
  if (library == nullptr) {
    return absl::FailedPreconditionError(fmt::format("{}; install libcurl4", dlerror()));
  }
  const auto bind = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(library, name));
  };
  Curl curl{};
  bind(curl.easy_init, "curl_easy_init");
  bind(curl.easy_cleanup, "curl_easy_cleanup");
  bind(curl.easy_setopt, "curl_easy_setopt");
  bind(curl.easy_perform, "curl_easy_perform");
  bind(curl.easy_getinfo, "curl_easy_getinfo");
  bind(curl.easy_strerror, "curl_easy_strerror");
  bind(curl.slist_append, "curl_slist_append");
  bind(curl.slist_free_all, "curl_slist_free_all");
  return curl;
}

}  // namespace perfd

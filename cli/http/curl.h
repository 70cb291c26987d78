// libcurl, loaded on first use. Linked in, it and the thirty libraries that it needs would slow
// the start of every command, and most commands use no network.
#pragma once

#include <curl/curl.h>

#include "base/status.h"

namespace perfd {

struct Curl {
  decltype(&curl_easy_init) easy_init;
  decltype(&curl_easy_cleanup) easy_cleanup;
  decltype(&curl_easy_setopt) easy_setopt;
  decltype(&curl_easy_perform) easy_perform;
  decltype(&curl_easy_getinfo) easy_getinfo;
  decltype(&curl_easy_strerror) easy_strerror;
  decltype(&curl_slist_append) slist_append;
  decltype(&curl_slist_free_all) slist_free_all;
};

// The library stays loaded.
absl::StatusOr<Curl> LoadCurl();

}  // namespace perfd

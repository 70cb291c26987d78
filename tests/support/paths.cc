#include "tests/support/paths.h"

#include <cstdlib>
#include <filesystem>
#include <system_error>

namespace perfd::test {

std::string SourcePath(const std::string& relative) { return PERFD_SOURCE_DIR "/" + relative; }
std::string BuildPath(const std::string& relative) { return PERFD_BUILD_DIR "/" + relative; }

TempDir::TempDir() : path_("/var/tmp/perfd-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw std::system_error(errno, std::generic_category());
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace perfd::test

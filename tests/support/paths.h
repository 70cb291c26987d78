#pragma once

#include <string>

namespace perfd::test {

std::string SourcePath(const std::string& relative);
std::string BuildPath(const std::string& relative);
inline std::string Program(const std::string& name) { return BuildPath("bin/" + name); }
inline std::string Workload(const std::string& name) {
  return BuildPath("tests/workloads/" + name);
}

// A new directory, removed with all that is in it. It is on disk: /tmp may be in memory, where
// nothing waits for I/O.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

}  // namespace perfd::test

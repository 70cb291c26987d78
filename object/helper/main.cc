// perfd-object: parses ELF and DWARF for perfd and perfd-ctl, which start it with a socket.
#include <dlfcn.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "object/helper/sandbox.h"
#include "object/helper/server.h"
#include "object/helper/split_units.h"
#include "object/protocol/channel.h"

// These take the place of the calls by which libdw loads a .dwo file: see split_units.h.
extern "C" {

// libdw gives up on a relative path unless it has found out where the program is.
char* RealpathInsteadOfLibc(const char*, char*) __asm__("realpath");
char* RealpathInsteadOfLibc(const char*, char* out) {
  errno = EACCES;
  return out == nullptr ? strdup("/") : nullptr;
}

int OpenInsteadOfLibc(const char*, int) __asm__("open");
int OpenInsteadOfLibc(const char*, int) {
  errno = EACCES;
  return perfd::IsUnitOffered() ? perfd::kOfferedUnitFd : -1;
}

Elf* ElfBeginInsteadOfLibelf(int, Elf_Cmd, Elf*) __asm__("elf_begin");
Elf* ElfBeginInsteadOfLibelf(int fd, Elf_Cmd command, Elf* parent) {
  if (fd == perfd::kOfferedUnitFd) return perfd::BeginOfferedUnit();
  static const auto real = reinterpret_cast<decltype(&elf_begin)>(dlsym(RTLD_NEXT, "elf_begin"));
  return real(fd, command, parent);
}

}  // extern "C"

int main() {
  struct stat status {};
  if (fstat(perfd::kHelperSocketFd, &status) != 0 || !S_ISSOCK(status.st_mode)) {
    std::fputs("perfd-object: only perfd and perfd-ctl run this program\n", stderr);
    return 2;
  }
  perfd::ServeRequests(perfd::kHelperSocketFd, perfd::EnterSandbox());
  _exit(0);  // exit handlers, such as a sanitizer's, would need forbidden system calls
}

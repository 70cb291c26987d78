// perfd-object: parses ELF and DWARF for perfd and perfd-ctl, which start it with a socket.
#include <sys/stat.h>

#include <cstdio>

#include "object/helper/debug_info.h"
#include "object/helper/sandbox.h"
#include "object/helper/server.h"
#include "object/protocol/channel.h"

// libdw 0.188 opens .dwo files itself, with no hook, so this takes the place of libc's `open`.
extern "C" int OpenInsteadOfLibc(const char* path, int) __asm__("open");
extern "C" int OpenInsteadOfLibc(const char* path, int) { return perfd::OpenForLibdw(path); }

int main() {
  struct stat status {};
  if (fstat(perfd::kHelperSocketFd, &status) != 0 || !S_ISSOCK(status.st_mode)) {
    std::fputs("perfd-object: only perfd and perfd-ctl run this program\n", stderr);
    return 2;
  }
  perfd::ServeRequests(perfd::kHelperSocketFd, perfd::EnterSandbox());
  _exit(0);  // exit handlers, such as a sanitizer's, would need forbidden system calls
}

// Stands in the tarball's bin/ for each program, and runs the real one with the tarball's own
// loader and libraries. It is linked statically, so it needs no shell. It sets no variable, which
// a recorded command would inherit.
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { kOwnArguments = 5, kRoomBytes = 2 * PATH_MAX };

int main(int argc, char** argv) {
  char self[PATH_MAX];
  if (argc < 1 || realpath("/proc/self/exe", self) == NULL) {
    fprintf(stderr, "perfd: cannot read /proc/self/exe: %s; mount /proc\n", strerror(errno));
    return 1;
  }
  const char* name = strrchr(self, '/') + 1;
  const char* top = dirname(dirname(self));

  // The link leads to bin/, where the programs look for each other, and gives the process its name.
  char loader[kRoomBytes], libraries[kRoomBytes], program[kRoomBytes];
  snprintf(loader, sizeof(loader), "%s/lib/loader/%s", top, name);
  snprintf(libraries, sizeof(libraries), "%s/lib", top);
  snprintf(program, sizeof(program), "%s/lib/programs/%s", top, name);
  char* own[kOwnArguments] = {argv[0], "--inhibit-cache", "--library-path", libraries, program};
  char** arguments = calloc(kOwnArguments + argc, sizeof(char*));
  if (arguments == NULL) return 1;
  for (int i = 0; i < kOwnArguments + argc - 1; ++i) {
    arguments[i] = i < kOwnArguments ? own[i] : argv[i - kOwnArguments + 1];
  }
  execv(loader, arguments);
  fprintf(stderr, "perfd: cannot run %s: %s; unpack the whole tarball\n", loader, strerror(errno));
  free(arguments);
  return 1;
}

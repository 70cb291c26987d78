// usage: tool PARSE_MS OPTIMIZE_MS LINK_MS. Stands for a compiler in the recipes of app.mk.
#include <stdlib.h>

#include "burn.h"

NOINLINE void ParseSource(double ms) { BURN_MS(ms); }
NOINLINE void OptimizeUnit(double ms) { BURN_MS(ms); }
NOINLINE void LinkObjects(double ms) { BURN_MS(ms); }

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  ParseSource(atof(argv[1]));
  OptimizeUnit(atof(argv[2]));
  LinkObjects(atof(argv[3]));
}

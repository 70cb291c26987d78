// The tool that book.mk runs. usage: figures|chapter|bind MS
#include <string.h>

#include "work.h"

PLANTED void draw_figures(double ms) { SPIN_MS(ms); }
PLANTED void set_chapter(double ms) { SPIN_MS(ms); }
PLANTED void bind_book(double ms) { SPIN_MS(ms); }

int main(int argc, char** argv) {
  MUST(argc == 3);
  if (strcmp(argv[1], "figures") == 0) draw_figures(atof(argv[2]));
  if (strcmp(argv[1], "chapter") == 0) set_chapter(atof(argv[2]));
  if (strcmp(argv[1], "bind") == 0) bind_book(atof(argv[2]));
}

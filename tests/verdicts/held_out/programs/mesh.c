// An OpenMP solver in which one of four threads has extra work before each barrier.
#include <omp.h>

#include "work.h"

PLANTED void relax_interior(void) { SPIN_MS(2); }
PLANTED void refine_boundary(void) { SPIN_MS(36); }

int main(void) {
#pragma omp parallel num_threads(4)
  for (int step = 0; step < 45; step++) {
    relax_interior();
    if (omp_get_thread_num() == 1 + step % 3) refine_boundary();
#pragma omp barrier
  }
}

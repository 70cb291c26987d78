// An OpenMP loop whose static schedule gives all the long rows to the second thread.
#include "burn.h"

NOINLINE void ScaleSparseRow(void) { BURN_MS(0.5); }
NOINLINE void FactorDenseRow(void) { BURN_MS(4.5); }

int main(void) {
  for (int step = 0; step < 20; ++step) {
#pragma omp parallel for schedule(static) num_threads(2)
    for (int row = 0; row < 40; ++row) {
      if (row < 20) {
        ScaleSparseRow();
      } else {
        FactorDenseRow();
      }
    }
  }
}

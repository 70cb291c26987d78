// An MPI job in which rank 0 waits for rank 1 at every step.
#include <mpi.h>

#include "burn.h"

NOINLINE void AdvanceLand(void) { BURN_MS(15); }
NOINLINE void AdvanceOcean(void) { BURN_MS(80); }

int main(int argc, char** argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int step = 0; step < 20; ++step) {
    if (rank == 0) {
      AdvanceLand();
    } else {
      AdvanceOcean();
    }
    double heat = rank;
    MPI_Allreduce(MPI_IN_PLACE, &heat, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  MPI_Finalize();
}

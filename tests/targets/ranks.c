/* An MPI program in which rank N computes N + 1 times as much as rank 0, which then waits. */
#include "target.h"

#include <mpi.h>

/* clang-format off */
static SPINNER(uneven)
static SPINNER(even)

int main(int argc, char **argv)
/* clang-format on */
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    even(50);
    uneven(100.0 * (rank + 1));
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}

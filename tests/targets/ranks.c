/* An MPI program in which rank N computes N + 1 times as much as rank 0, which spends the
 * difference to rank 3 inside MPI. */
#include "target.h"

#include <mpi.h>

/* A barrier yields its CPU when ranks share one, so its time cannot be known beforehand. The
 * clock is read seldom, because a thread on a shared CPU is often put aside just there. */
static void stay_in_mpi(double ms)
{
    static double terms[1 << 18];
    static double sums[1 << 18];
    for (double start = cpu_ms(); cpu_ms() - start < ms;)
        for (int i = 0; i < 500; i++)
            MPI_Reduce_local(terms, sums, 1 << 18, MPI_DOUBLE, MPI_SUM);
}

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
    stay_in_mpi(rank == 0 ? 300 : 0);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}

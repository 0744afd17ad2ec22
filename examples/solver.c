/* An MPI job in which the last rank has three times as many cells as each other rank. */
#include <mpi.h>

__attribute__((noinline)) static void relax(long cells)
{
    for (volatile long i = 0; i < cells; i++)
        continue;
}

int main(int argc, char **argv)
{
    int rank;
    int ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int step = 0; step < 10; step++) {
        relax(rank == ranks - 1 ? 90000000 : 30000000);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}

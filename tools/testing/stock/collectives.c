// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* An MPI program that checks what its collectives bring. */
#include <mpi.h>
#include <stdio.h>

#define MAX_RANKS	8
#define WORDS		40000

static int in[MAX_RANKS * WORDS], out[MAX_RANKS * WORDS];

static int word(int from, int to, int index)
{
	return from * 1000003 + to * 50021 + index;
}

int main(int argc, char **argv)
{
	int rank, ranks, wrong = 0, all_wrong;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	if (ranks > MAX_RANKS)
		MPI_Abort(MPI_COMM_WORLD, 2);

	for (int i = 0; i < ranks * WORDS; i++)
		out[i] = word(rank, i / WORDS, i % WORDS);
	MPI_Alltoall(out, WORDS, MPI_INT, in, WORDS, MPI_INT, MPI_COMM_WORLD);
	for (int i = 0; i < ranks * WORDS; i++)
		wrong += in[i] != word(i / WORDS, rank, i % WORDS);

	MPI_Allreduce(out, in, WORDS, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
	MPI_Bcast(out, WORDS, MPI_INT, 1, MPI_COMM_WORLD);
	for (int i = 0; i < WORDS; i++)
		wrong += in[i] != word(ranks - 1, 0, i) || out[i] != word(1, 0, i);

	MPI_Allreduce(&wrong, &all_wrong, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	if (!rank && !all_wrong)
		printf("all %d ranks agree\n", ranks);
	MPI_Finalize();
	return wrong != 0;
}

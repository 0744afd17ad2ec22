# The programs that sprof-guide(7) profiles. Each is slow for one reason.
CFLAGS = -O2 -g

all: words cache index

cache: LDLIBS = -pthread

words-new: words.c
	$(CC) $(CFLAGS) -DWORDS=16000 words.c -o $@

game: game.c
	$(CC) $(CFLAGS) game.c $$(pkg-config --cflags --libs sprof) -o $@

solver: solver.c
	mpicc $(CFLAGS) solver.c -o $@

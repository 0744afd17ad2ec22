/* What scripts/run profiles when it is given nothing: a program that sorts, counts and waits. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    COUNT = 200000
};

static int compare(const void *a, const void *b)
{
    return (*(const int *)a > *(const int *)b) - (*(const int *)a < *(const int *)b);
}

static int is_prime(int number)
{
    for (int divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return 0;
    return number > 1;
}

__attribute__((noinline)) static int count_primes(const int *numbers)
{
    int primes = 0;
    for (int i = 0; i < COUNT; i++)
        primes += is_prime(numbers[i]);
    return primes;
}

__attribute__((noinline)) static void fetch_batch(int *numbers)
{
    usleep(30000); /* as if from a slow disk */
    for (int i = 0; i < COUNT; i++)
        numbers[i] = (int)(random() % 10000000);
}

int main(void)
{
    static int numbers[COUNT];
    int primes = 0;
    for (int batch = 0; batch < 10; batch++) {
        fetch_batch(numbers);
        qsort(numbers, COUNT, sizeof *numbers, compare);
        primes += count_primes(numbers);
    }
    printf("%d primes\n", primes);
    return 0;
}

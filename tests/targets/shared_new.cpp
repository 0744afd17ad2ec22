// Two sites that look the same from inside malloc, and take turns in a fixed pattern.
static int *volatile sink;

extern "C" __attribute__((noinline, used)) void twice()
{
    sink = new int;
    delete sink;
    sink = nullptr;
}

extern "C" __attribute__((noinline, used)) void once()
{
    sink = new int(1);
    delete sink;
    sink = nullptr;
}

int main()
{
    for (int round = 0; round < 400000; round++) {
        twice();
        twice();
        once();
    }
}

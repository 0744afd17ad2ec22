/* Splits its CPU time 60/30/10. Usage: shares [MILLISECONDS] */
#include "target.h"

SPINNER(sixty)
SPINNER(thirty)
SPINNER(ten)

int main(int argc, char **argv)
{
    double spent[3] = {0};
    tell("pid", getpid());
    while (spent[0] + spent[1] + spent[2] < number_argument(argc, argv, 1, 1000)) {
        spent[0] += sixty(30);
        spent[1] += thirty(15);
        spent[2] += ten(5);
    }
    tell("sixty", spent[0]);
    tell("thirty", spent[1]);
    tell("ten", spent[2]);
    return 0;
}

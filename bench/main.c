/* rayfeed-bench: how fast a store streams on this machine. */
#include "cli.h"
#include "layers/layers.h"
#include "survey/survey.h"
#include "sweep/sweep.h"
#include "views.h"

#include <string.h>

int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "survey") == 0)
        return cli_finish(survey_command(argc - 1, argv + 1));
    if (argc > 1 && strcmp(argv[1], "views") == 0)
        return cli_finish(views_command(argc - 1, argv + 1));
    if (argc > 1 && strcmp(argv[1], "layers") == 0)
        return cli_finish(layers_command(argc - 1, argv + 1));
    return cli_finish(sweep_command(argc, argv));
}

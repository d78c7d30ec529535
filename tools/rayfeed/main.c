#include "cli.h"
#include "commands.h"

int main(int argc, char **argv) {
    static const cli_subcommand COMMANDS[] = {
        {"info", info_command, "describe a store's images, cameras and scene"},
        {"preview", preview_command, "draw a store's cameras and views on one page"},
        {"verify", verify_command, "check every byte of a store"},
        {"export", export_command, "write a store out as PNG files and a transforms.json"},
        {"plan", plan_command, "show what a memory budget buys"},
        {"sample", sample_command, "stream rays into a NumPy file"},
    };
    return cli_dispatch("rayfeed", "Looks into the stores that packimages makes.", COMMANDS,
                        CLI_COUNT(COMMANDS), argc, argv);
}

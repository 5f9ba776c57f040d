// The commands of the program. volproc_main() calls one of them, with the command's own
// arguments and its name as argv[0]. It returns the exit status.
#pragma once

#include "src/job/functions.h"

// The jobs of these three may call the functions that `functions` finds. It may be NULL.
int command_run(int argc, char **argv, const FunctionFinder *functions);
int command_convert(int argc, char **argv, const FunctionFinder *functions);
int command_plan(int argc, char **argv, const FunctionFinder *functions);

int command_info(int argc, char **argv);
int command_synth(int argc, char **argv);
int command_bench(int argc, char **argv);
int command_scaling(int argc, char **argv);

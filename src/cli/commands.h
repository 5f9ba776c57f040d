// The commands of the program. main() calls one of them, with the command's own
// arguments and its name as argv[0]. It returns the exit status.
#pragma once

int command_run(int argc, char **argv);
int command_convert(int argc, char **argv);
int command_plan(int argc, char **argv);
int command_info(int argc, char **argv);
int command_synth(int argc, char **argv);
int command_bench(int argc, char **argv);
int command_scaling(int argc, char **argv);

// Each command takes its own arguments, with its name as argv[0], and returns the exit status.
#pragma once

int command_run(int argc, char **argv);
int command_plan(int argc, char **argv);
int command_info(int argc, char **argv);
int command_synth(int argc, char **argv);
int command_bench(int argc, char **argv);
int command_scaling(int argc, char **argv);

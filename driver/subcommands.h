// The subcommands of unspool. Each takes its own name as argv[0] and returns the exit status.
#pragma once

int record_main(char **argv);
int convert_main(char **argv);
int report_main(char **argv);
int doctor_main(char **argv);

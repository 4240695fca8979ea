// The subcommands of unspool. Each takes its own name as argv[0] and returns the exit status.
#pragma once

int record_main(char **argv);
int convert_main(char **argv);
int report_main(char **argv);
int list_main(char **argv);
int top_main(char **argv);
int doctor_main(char **argv);

// Those that perf's users type, which are other spellings of convert and report.
int script_main(char **argv);
int diff_main(char **argv);
int annotate_main(char **argv);

// The driver is the merge stage when it is started under this name.
#define MERGE_STAGE "unspool-merge"
int merge_main(char **argv);

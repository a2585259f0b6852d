// The entry points of the subcommands. argv[0] is the subcommand's name; each gives the exit
// status.
#ifndef CLOSUREX_CLI_COMMANDS_H
#define CLOSUREX_CLI_COMMANDS_H

int fuzz_main(int argc, char **argv);
int status_main(int argc, char **argv);
int verify_main(int argc, char **argv);
int triage_main(int argc, char **argv);
int replay_main(int argc, char **argv);
int recover_main(int argc, char **argv);
int import_main(int argc, char **argv);
int send_main(int argc, char **argv);

#endif

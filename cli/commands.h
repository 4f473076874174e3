/* Each command parses its own arguments, and returns the exit status. */
#pragma once

int show_main(int argc, char **argv);
int watch_main(int argc, char **argv);
int run_main(int argc, char **argv);
int exec_main(int argc, char **argv);
int env_main(int argc, char **argv);
int explain_main(int argc, char **argv);
int list_main(int argc, char **argv);
int ps_main(int argc, char **argv);
int top_main(int argc, char **argv);
int capture_main(int argc, char **argv);
int measure_main(int argc, char **argv);

int topology_main(int argc, char **argv);
int place_main(int argc, char **argv);

int tile_main(int argc, char **argv);
int devices_main(int argc, char **argv);

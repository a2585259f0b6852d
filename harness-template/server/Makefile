# Builds the server with its harness. The name keeps the result apart from the real server.
CC = closurex-cc
CFLAGS = -O2 -g -Wall -Wextra

fuzz-only-server: server.c harness.c
	$(CC) $(CPPFLAGS) $(CFLAGS) $^ -Wl,--wrap=bind,--wrap=epoll_wait -o $@

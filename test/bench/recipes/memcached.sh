# shellcheck shell=bash disable=SC2154 # The variables are set by build.
# memcached: TCP through a precompiled libevent. Its threads start before it listens, and a worker serves the client.
needs libevent-dev
debian_source memcached
[[ -x configure ]] || autoreconf -fi
configure --disable-{docs,extstore,coverage,dependency-tracking}
make CFLAGS="$CFLAGS -pthread -w" memcached
target memcached '-u nobody -l 127.0.0.1 -p 11211 -U 0 -t 2 -m 16 -o hashpower=12'
echo CLOSUREX_CONNECT=tcp:11211 >"$out/env"
printf '%s\r\n' 'set a 0 0 1' 5 'incr a 2' 'append a 0 0 1' 1 'gets a b' 'ms b 2 T9' hi 'mg b v t' 'delete a' >commands
seeds commands

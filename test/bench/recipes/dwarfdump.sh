# shellcheck shell=bash
# dwarfdump: hundreds of globals, many small reads, leaks.
needs zlib1g-dev gcc
debian_source dwarfutils
if [[ -d src/bin ]]; then # The layout of later releases, which come without a configure script.
    cmake_build dwarfdump -DENABLE_DECOMPRESSION=OFF
    target _build/src/bin/dwarfdump/dwarfdump '-a @@'
else
    configure --disable-{shared,libelf,dependency-tracking}
    make -C libdwarf
    make -C dwarfdump
    target dwarfdump/dwarfdump '-a @@'
fi
cat >sum.c <<'END'
struct node { struct node *next; enum { RED, BLACK } colour; int value; };
int sum(struct node *n) { int s = 0; for (; n; n = n->next) s += n->value; return s; }
END
for v in 2 4 5; do
    gcc -O1 -gdwarf-$v -fdebug-prefix-map="$PWD"=. -c sum.c -o dwarf$v.o
done
seeds dwarf?.o

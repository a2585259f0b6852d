# shellcheck shell=bash
# minigzip from zlib: closes standard input and output.
debian_source zlib
./configure --static
make minigzip
# With no file name, minigzip reads stdin and writes stdout.
target minigzip '-d'
gzip -1nk INDEX
gzip -9nk README
gzip -k LICENSE
echo hello | gzip -n >hello.gz
seeds {INDEX,README,LICENSE,hello}.gz

# shellcheck shell=bash disable=SC2154 # The variables are set by build.
# lighttpd: TCP, level-triggered epoll with a tick, files opened for each request, /dev/null on standard input.
debian_source lighttpd
cmake_build lighttpd -DWITH_PCRE2=OFF -DWITH_ZLIB=OFF
mkdir -p "$out/www/d"
echo '<p>index</p>' >"$out/www/index.html"
echo 'some text to ask ranges of' >"$out/www/d/a.txt"
cat >"$out/config" <<END
server.document-root = "$out/www"
server.bind = "127.0.0.1"
server.port = 8080
server.modules = ("mod_access", "mod_alias", "mod_setenv", "mod_expire")
index-file.names = ("index.html")
mimetype.assign = (".html" => "text/html", ".txt" => "text/plain")
url.access-deny = ("~")
alias.url = ("/x/" => "$out/www/d/")
END
target _build/build/lighttpd "-D -f $out/config"
printf '%s\n' CLOSUREX_CONNECT=tcp:8080 'CLOSUREX_MESSAGES=delimiter:\r\n\r\n' >"$out/env"
printf '%s HTTP/1.1\r\nHost: a\r\n%b\r\n' 'GET /' '' 'HEAD /d/a.txt' 'If-None-Match: "1"\r\n' \
    'GET /x/a.txt?q=%41' 'Range: bytes=1-5,9-\r\n' 'OPTIONS *' '' >requests
seeds requests

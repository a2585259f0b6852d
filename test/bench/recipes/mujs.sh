# shellcheck shell=bash
# MuJS: an interpreter that cannot write files or run commands.
debian_source mujs
[[ -f one.c ]] || make one.c
"$CC" -O2 -c one.c main.c
"$CC" -o mujs one.o main.o -lm
target mujs '@@'
echo 'var a=[3,1,2].sort(function(x,y){return x-y});print(JSON.stringify({a:a,b:"x"}));' >a.js
echo 'try{null.x}catch(e){print(e)};print(/(a+)b/.exec("caab"),"a,b".split(","),(1.5).toFixed(2));' >b.js
echo 'function F(n){this.n=n};F.prototype.g=function(){return this.n};for(var k in new F(2))print(k);' >c.js
seeds ?.js

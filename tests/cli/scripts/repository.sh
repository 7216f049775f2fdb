# Makes ./job, a clone whose tags are merges of three changes into main, as a CI service would make them.
# After those merges main moves on and gets slower than any of them.
set -eu
git init -q -b main origin
cd origin
git config user.name test
git config user.email test@localhost
printf 'bin: a.c\n\tgcc -g a.c -o bin\n' >Makefile
echo 'void hot(void) { for (int i = 0; i < 100000; i++); } int main(void) { hot(); }' >a.c
printf '[whole]\ncommand = ./bin\nlimit = Ir=+2%%\n' >cprof.ini
git add .
git commit -qm base
git tag base

# change NAME SED-SCRIPT
change() {
    git checkout -qb "$1" base
    sed -i "$2" a.c
    git commit -qam "$1"
    git checkout -q --detach base
    git merge -q --no-ff -m "merge $1" "$1"
    git tag "merged-$1"
}
change harmless 's|$| /* a comment */|'
change slower s/100000/110000/
change broken s/void/vod/

git checkout -q main
sed -i s/100000/200000/ a.c
git commit -qam 'slower still'
git clone -q . ../job

#!/bin/sh
# Packs what `make deb` installed under BUILD/deb/debian/cprof. Usage: deb.sh BUILD VERSION
set -eu
umask 022

build=$(realpath "$1")
version=$2
tree=$build/deb/debian/cprof
architecture=$(dpkg --print-architecture)

install -D -m 644 -t "$tree/usr/share/doc/cprof" README.md CHANGELOG.md
mv "$tree/usr/share/zsh/site-functions" "$tree/usr/share/zsh/vendor-completions"
gzip -9n "$tree"/usr/share/man/man?/*
strip "$tree/usr/bin/cprof"
strip --strip-unneeded "$tree"/usr/lib/libcprof.so.*

# dpkg-shlibdeps works out the libraries, and wants to be in a source package for that.
cd "$build/deb"
printf 'Source: cprof\n\nPackage: cprof\nArchitecture: any\n' >debian/control
mkdir "$tree/DEBIAN"
libraries=$(dpkg-shlibdeps -O "$tree/usr/bin/cprof" "$tree"/usr/lib/libcprof.so.*)

echo 'activate-noawait ldconfig' >"$tree/DEBIAN/triggers"
cat >"$tree/DEBIAN/control" <<CONTROL
Package: cprof
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-The cprof maintainers} <${DEBEMAIL:-root@localhost}>
Installed-Size: $(du -sk "$tree" | cut -f 1)
Depends: ${libraries#shlibs:Depends=}, valgrind (>= 1:3.17)
Recommends: perl, pkg-config
Section: devel
Priority: optional
Description: exact instruction and cache profiles, and CI gates on them
 cprof runs a program under Valgrind and shows where its instructions and
 cache misses go. It compares profiles, fails a CI job on a regression, and
 times named regions through libcprof.
CONTROL
dpkg-deb --root-owner-group --build "$tree" "$build/cprof_${version}_$architecture.deb"

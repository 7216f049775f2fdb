#!/bin/sh
# Packs what `make deb` installed under BUILD/deb/debian/cprof. Usage: deb.sh BUILD VERSION
set -eu
umask 022

build=$(realpath "$1")
version=$2
tree=$build/deb/debian/cprof
docs=$tree/usr/share/doc/cprof
engine=$tree/usr/libexec/cprof
architecture=$(dpkg --print-architecture)
# The field needs an address, so the default has one that is reserved never to exist.
maintainer="${DEBFULLNAME:-The cprof maintainers} <${DEBEMAIL:-maintainers@cprof.invalid}>"

# Prints "SOURCE (= VERSION), " for the package that installed a file, if one did.
source_package_of() {
    owner=$(dpkg-query --search "$(realpath "$1")" 2>/dev/null) || return 0
    # shellcheck disable=SC2016
    dpkg-query --show --showformat='${source:Package} (= ${source:Version}), ' "${owner%%: *}"
}

install -D -m 644 -t "$docs" README.md CHANGELOG.md
gzip -9n >"$docs/changelog.gz" <<CHANGELOG
cprof ($version) unstable; urgency=medium

  * CHANGELOG.md lists the changes.

 -- $maintainer  $(date -R -d "@${SOURCE_DATE_EPOCH:-$(date +%s)}")
CHANGELOG
mv "$tree/usr/share/zsh/site-functions" "$tree/usr/share/zsh/vendor-completions"
gzip -9n "$tree"/usr/share/man/man?/*
ln -s cprof-call.1.gz "$tree/usr/share/man/man1/cargo-profiler.1.gz"

shared_library=$(find "$tree" -name 'libcprof.so.*')
strip --strip-unneeded -R .comment "$tree/usr/bin/cprof" "$shared_library"
strip --strip-debug -R .comment -D "$(dirname "$shared_library")/libcprof.a"

valgrind='valgrind (>= 1:3.17)'
built_using=$(source_package_of "$(${CC:-cc} -print-file-name=libiberty.a)")
if [ -d "$engine" ]; then
    # The engine runs with any Debian revision of the Valgrind release whose core it contains, and with no other.
    release=$(cat "$engine/valgrind-version")
    valgrind="valgrind (>= 1:$release), valgrind (<< 1:$release.1~)"
    built_using=$built_using$(source_package_of "$(pkg-config --variable=includedir valgrind)/pub_tool_basics.h")
    strip -R .comment "$engine/cprof-amd64-linux"
    install -D -m 644 src/package/lintian-overrides "$tree/usr/share/lintian/overrides/cprof"
fi

# dpkg-shlibdeps works out the libraries, and wants to be in a source package for that.
cd "$build/deb"
printf 'Source: cprof\n\nPackage: cprof\nArchitecture: any\n' >debian/control
mkdir "$tree/DEBIAN"
libraries=$(dpkg-shlibdeps -O "$tree/usr/bin/cprof" "$shared_library")

cd "$tree"
find usr -type f -exec md5sum {} + | sort -k 2 >DEBIAN/md5sums
echo 'activate-noawait ldconfig' >DEBIAN/triggers
echo "libcprof ${shared_library##*.} cprof (>= $version)" >DEBIAN/shlibs
sed '/: $/d' >DEBIAN/control <<CONTROL
Package: cprof
Version: $version
Architecture: $architecture
Maintainer: $maintainer
Installed-Size: $(du -sk usr | cut -f 1)
Depends: ${libraries#shlibs:Depends=}, $valgrind
Recommends: perl, pkg-config
Built-Using: ${built_using%, }
Section: devel
Priority: optional
Description: exact instruction and cache profiles, and CI gates on them
 cprof runs a program under Valgrind and shows where its instructions and
 cache misses go. It compares profiles, fails a CI job on a regression, and
 times named regions through libcprof.
CONTROL
dpkg-deb --root-owner-group --build . "$build/cprof_${version}_$architecture.deb"

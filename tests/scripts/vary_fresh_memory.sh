# Fails if the output of the command in the arguments depends on what malloc's memory held.
set -e
export G_SLICE=always-malloc GLIBC_TUNABLES=glibc.malloc.tcache_count=0
for fill in 252 254 255; do
    MALLOC_PERTURB_=$fill "$@" >filled.$fill
done
cmp filled.252 filled.255
cmp filled.254 filled.255

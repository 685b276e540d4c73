#!/usr/bin/env bash
set -euo pipefail
export LC_ALL=C
root=$(cd "$(dirname "$0")/../.." && pwd)

usage="Usage: tests/gpu-check/pack.sh BUILD-DIR ARCHIVE
Packs the GPU tests, the benchmark and the trainer, with every library but cuBLAS, as a .tar.gz.
\`make gpu-check\` builds them and runs this."

# shellcheck source=utils/parse_options.sh
. "$root/utils/parse_options.sh"
(($# == 2)) || die_with_usage
build=$1 archive=$2
most_bytes=50000000

plugin=$build/lib/libossicle-cuda.so
simulated=$build/tests/cudasim/libossicle-cuda.so
programs=("$build"/tests/{device-test,model-test,wfst-test,train-step} "$build"/bin/{device-info,net-initialize,train-ctc})
[[ -f $plugin ]] || die "$build has no CUDA plug-in. INSTALL says what it needs."
require_files "${programs[@]}" "$build"/bin/{copy-feats,net-topology}

work=$(mktemp -d)
trap 'rm -rf "$work" "$archive.$$"' EXIT
top=$work/ossicle-gpu-check
mkdir -p "$top"/{bin,lib/glibc,lib/simulated,utils}
cp "${programs[@]}" "$top/bin"
cp "$plugin" "$top/lib"
binaries=("${programs[@]}" "$plugin")
if [[ -f $simulated ]]; then
  cp "$simulated" "$top/lib/simulated"
  binaries+=("$simulated")
fi
cp "$root"/{LICENSE,tests/gpu-check/{run,timings,tests,training}.sh,tests/bench/{train_step,torch_network,torch_attention}.py} "$top"
cp "$root"/utils/{common.sh,parse_options.sh} "$top/utils"

make_task() { PATH=$build/bin:$PATH "$root/tests/gpu-check/make-task.sh" "$@" 2>"$work/log" || die "$(<"$work/log")"; }
make_task "$top/task/full"
# For the simulator, which is thousands of times slower than a card.
make_task --utterances 40 --labels 6 --bands 3 --layers 1 --cells 12 --learn-rate 0.05 "$top/task/small"
topology() { PATH=$build/bin:$PATH "$root/tests/bench/large-topology.sh" "$@"; }
for network in jasper conformer parakeet; do
  topology $network >"$top/task/full/$network.proto"
  topology --small true $network >"$top/task/small/$network.proto"
done

# glibc goes apart, because it serves only where the host's own is older.
ldd "${binaries[@]}" | sed -n 's/ (0x[0-9a-f]*)$//; s/^\t\(.* => \)\?\(\/.*\)/\2/p' | sort -u >"$work/needs"
while IFS= read -r library; do
  case ${library##*/} in
    libcublas*) ;;
    ld-linux*) cp "$library" "$top/lib/glibc/ld.so" ;;
    libc.so.* | libm.so.* | libdl.so.* | libpthread.so.* | librt.so.*)
      # The driver and cuBLAS may ask for those that we do not.
      cp -f "${library%/*}"/lib{c.so.6,m.so.6,dl.so.2,pthread.so.0,rt.so.1} "$top/lib/glibc"
      ;;
    *) cp -f "$library" "$top/lib" ;;
  esac
done <"$work/needs"
getconf GNU_LIBC_VERSION >"$top/lib/glibc/version"

tar --create --gzip --owner=0 --group=0 --file "$archive.$$" --directory "$work" "${top##*/}"
bytes=$(stat --format=%s "$archive.$$")
((bytes < most_bytes)) || die "the archive has $bytes bytes, and must stay under $most_bytes."
mv "$archive.$$" "$archive"
echo "Wrote $archive ($((bytes / 1000000 + 1)) MB). On a GPU host, run:"
echo "  tar xf ${archive##*/} && ossicle-gpu-check/run.sh"

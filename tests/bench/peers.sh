# shellcheck shell=bash
# What the benchmarks against numerical libraries share.

# limit_peers THREADS AVX2: gives the libraries so many threads, and if AVX2 is true, no wider vectors.
limit_peers() {
  export OMP_NUM_THREADS=$1 MKL_NUM_THREADS=$1 OPENBLAS_NUM_THREADS=$1 PYTHONDONTWRITEBYTECODE=1
  # A site may pin OpenBLAS to an older processor, which would flatter us.
  unset OPENBLAS_CORETYPE
  if $2; then
    export OPENBLAS_CORETYPE=Haswell DNNL_MAX_CPU_ISA=AVX2 MKL_ENABLE_INSTRUCTIONS=AVX2 \
      ATEN_CPU_CAPABILITY=avx2
  fi
}

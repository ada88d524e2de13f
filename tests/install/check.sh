#!/usr/bin/env bash
# Usage: tests/install/check.sh BUILD [install|package|fetch...]
# Uses a finished build from outside the checkout, in each of those ways (by default, all).
# `fetch` builds the last commit again, from nothing.
set -euo pipefail
source "$(dirname "$0")/../../scripts/common.sh"
built=$(realpath "$1")
ways=("${@:2}")
((${#ways[@]} > 0)) || ways=(install package fetch)

scratch=$(mktemp --directory)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp --recursive "$root/tests/install/consumer" .
PYTHONPATH=$root/tests/cli /usr/bin/python3 -B -c 'import making, pathlib
making.write_idx(pathlib.Path("blobs"), making.blobs(96), making.blobs(30, seed=1))'

fail() {
  say "$@"
  exit 1
}
has_cuda() { [[ -e $built/libptxsim.so ]]; }
on_gpu() { "$root/scripts/with-gpu" "$built/libptxsim.so" "$@"; }

# Usage: check_command PREFIX
# Runs the command on the distribution's own libstdc++ and libgomp, which may be older than GCC's.
check_command() {
  local -x LD_BIND_NOW=1 LD_LIBRARY_PATH=/usr/lib/$HOSTTYPE-linux-gnu
  ! ldd "$1/bin/flashcnn" | grep -E 'lib(stdc\+\+|gomp|gcc_s)\.' | grep -vF "$LD_LIBRARY_PATH/" ||
    fail "the command loads the compiler's runtime libraries, not the distribution's"
  local train=("$1/bin/flashcnn" train --data blobs --batch 8 --lr 0.02 --epochs 2
    --model 'conv(4,3) relu flatten dense(3)')
  local learned='test accuracy 100.00%'
  "${train[@]}" --device cpu | grep "$learned"
  if has_cuda; then
    # No preset has these layers, so NVRTC compiles them, from the headers in the command.
    XDG_CACHE_HOME=$1/cache on_gpu "${train[@]}" --device cuda --engine fused | grep "$learned"
    compgen -G "$1/cache/flashcnn/kernels/*.ptx" >/dev/null || fail "nothing was compiled"
  fi
  if [[ -e $built/libflashcnn_mpi.so ]]; then
    # A task that finds no others says so, for which it must have loaded the MPI module.
    { SLURM_STEP_NUM_TASKS=2 OMPI_MCA_btl=self OMPI_MCA_oob_tcp_if_include=lo \
      "$1/bin/flashcnn" sweep --data blobs 2>&1 || true; } | grep 'MPI finds no others'
  fi
}

# Usage: check_consumer BUILD [CMAKE OPTION...]
check_consumer() {
  cmake -S consumer -B "$1" -G Ninja "${@:2}" >/dev/null
  cmake --build "$1" --parallel "$(nproc)"
  "$1/on_arrays" cpu
  if has_cuda; then on_gpu "$1/on_arrays" cuda; fi
  [[ $* == *COMPONENTS=compute* ]] || "$1/on_files" blobs "$1/model.safetensors"
}

check_install() {
  cmake --install "$built" --prefix "$scratch/original-prefix" >/dev/null
  mv original-prefix installed
  ! grep --recursive --fixed-strings "$root" --include='*.cmake' installed ||
    fail "the installed package points into the checkout"
  check_command "$scratch/installed"
  check_consumer found -DCMAKE_PREFIX_PATH="$scratch/installed"
  check_consumer found-compute -DCMAKE_PREFIX_PATH="$scratch/installed" -DCOMPONENTS=compute \
    -DCMAKE_DISABLE_FIND_PACKAGE_{JPEG,OpenSSL,PNG,ZLIB}=ON --no-warn-unused-cli
}

check_package() {
  cpack --config "$built/CPackConfig.cmake" -B packages
  mkdir unpacked
  tar --extract --file packages/*.tar.gz --strip-components=1 --directory=unpacked
  check_command "$scratch/unpacked"
  check_consumer from-archive -DCMAKE_PREFIX_PATH="$scratch/unpacked"
  command -v dpkg-shlibdeps >/dev/null || return 0
  local dependency
  for dependency in libgomp1 libhwy; do
    dpkg-deb --field packages/*.deb Depends | grep --only-matching "$dependency"
  done
  dpkg-deb --extract packages/*.deb debian
  check_command "$scratch/debian/usr"
}

check_fetch() {
  local cuda=OFF unexpected
  if has_cuda; then cuda=ON; fi
  # This checks the build rules, so one GPU architecture and one CPU instruction set are enough.
  check_consumer fetched -DREPOSITORY="file://$root" -DCOMMIT="$(git -C "$root" rev-parse HEAD)" \
    -DCMAKE_CUDA_ARCHITECTURES=75-virtual -DCMAKE_CXX_FLAGS=-DHWY_COMPILE_ONLY_STATIC \
    -DFLASHCNN_CUDA=$cuda -DCMAKE_DISABLE_FIND_PACKAGE_{benchmark,CLI11,GTest}=ON --no-warn-unused-cli
  for unexpected in fetched/_deps/flashcnn-build/{tests,bench,examples,host/cli}; do
    [[ ! -e $unexpected ]] || fail "FetchContent built more than the library: $unexpected"
  done
  grep --quiet -e -O3 fetched/build.ninja || fail "the library was built without optimisation"
}

for way in "${ways[@]}"; do
  say "$way"
  "check_$way"
done
say "passed"

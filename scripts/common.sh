# shellcheck shell=bash
# What the scripts share. They leave standard output to the program that they run.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }

# Installs those of the Debian or Ubuntu packages that are missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    say "this is not Debian or Ubuntu, so it is up to you to have the equivalents of: $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo)
  say "installing ${missing[*]}"
  # One broken source of packages need not stop the others from serving.
  "${as_root[@]}" apt-get -qq update >&2 || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq --no-install-recommends --no-remove install "${missing[@]}" >&2
}

# Usage: require_version TOOL FOUND MINIMUM REMEDY
require_version() {
  printf '%s\n' "$3" "$2" | sort --version-sort --check=quiet && return
  say "flashcnn needs $1 $3 or newer, but found ${2:-none}. $4"
  return 1
}

# Reports every tool that is too old before it fails.
require_toolchain() {
  local status=0
  require_version CMake "$(cmake --version | grep -Eom1 '[0-9][0-9.]+')" 4.4 \
    "Run 'pipx install cmake', or see https://cmake.org/download, and put it first on PATH." ||
    status=1
  require_version GCC "$("${CXX:-c++}" -dumpversion)" 16 \
    "Install your distribution's g++-16, or see https://gcc.gnu.org/install, and set CXX to it." ||
    status=1
  return $status
}

# Prints the flags, one per line, that make Clang use GCC's standard library and omp.h. Debian's
# libomp-22-dev cannot be installed beside another version.
get_clang_flags() {
  local directory
  directory=$(dirname "$("${CXX:-c++}" -print-libgcc-file-name)")
  printf '%s\n' "--gcc-install-dir=$directory" "-idirafter$directory/include"
}

install_build_packages() {
  install_packages g++ cmake ninja-build pkg-config ca-certificates \
    libcli11-dev libexif-dev libfmt-dev libhwy-dev libjpeg-dev libpng-dev libssl-dev libzip-dev \
    libstb-dev libutf8proc-dev libxxhash-dev nlohmann-json3-dev zlib1g-dev
  # libcurl comes in flavours that exclude each other, and any will do.
  pkg-config --exists libcurl || install_packages libcurl4-openssl-dev
  require_toolchain
}

install_test_packages() {
  install_build_packages
  install_packages libbenchmark-dev libgmock-dev libgtest-dev libzstd-dev \
    libopenmpi-dev openmpi-bin \
    python3-numpy python3-pil python3-pytest dataset-fashion-mnist
}

# Usage: configure PRESET [CMAKE OPTION...]
configure() {
  cmake -S "$root" --preset "$@" >/dev/null
}

# Usage: build PRESET [TARGET...]
build() {
  cmake --build "$root/build/$1" --parallel "$(nproc)" --target "${@:2}" >&2
}

# Usage: python_tools NAME PIP ARGUMENT...
# Prints the bin directory of a cached virtual environment that has these packages.
python_tools() {
  local environment=$cache/flashcnn-tools/$1
  if [[ $(cat "$environment/contents" 2>/dev/null) != "$*" ]]; then
    install_packages python3-venv || return
    /usr/bin/python3 -m venv --clear "$environment" || return
    "$environment/bin/pip" install --quiet "${@:2}" >&2 || return
    echo "$*" >"$environment/contents"
  fi
  echo "$environment/bin"
}

# Prints a Python that has PyTorch and safetensors: $FLASHCNN_TORCH_PYTHON, or one made for that.
torch_python() {
  local environment=$cache/flashcnn-peers programs
  if [[ -n ${FLASHCNN_TORCH_PYTHON:-} ]]; then
    echo "$FLASHCNN_TORCH_PYTHON"
  elif [[ -x $environment/bin/python ]] || command -v micromamba >/dev/null; then
    # conda-forge has a PyTorch without CUDA, which is a tenth of the download.
    "$environment/bin/python" -c 'import numpy, safetensors, torch' 2>/dev/null ||
      micromamba create --quiet --yes --prefix "$environment" --channel conda-forge \
        python=3.12 pytorch-cpu safetensors numpy >&2 || return
    echo "$environment/bin/python"
  else
    programs=$(python_tools torch torch safetensors numpy packaging) || return
    echo "$programs/python"
  fi
}

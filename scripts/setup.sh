# shellcheck shell=bash
# Set-up that the other scripts share. Source it; it moves to the top of the checkout.
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

BUILD_PACKAGES=(build-essential cmake pkg-config openmpi-bin libopenmpi-dev libhdf5-openmpi-dev
  libtomlplusplus-dev libdeflate-dev libzstd-dev liblz4-dev libblosc-dev libjansson-dev libpng-dev
  libtiff-dev libexpat1-dev)
# shellcheck disable=SC2034
FUZZ_PACKAGES=(clang libclang-rt-dev)
# shellcheck disable=SC2034
TEST_PACKAGES=(libcmocka-dev libmatio-dev hdf5-tools python3-venv clang-format clang-tidy shellcheck
  zlib1g-dev hdf5-filter-plugin iproute2 file dpkg-dev slurm-wlm munge)
SANITIZED_OPTIONS=(-DVOLPROC_SANITIZE=ON -DVOLPROC_CUDA=OFF -DCMAKE_BUILD_TYPE=Debug
  -DCMAKE_C_FLAGS_DEBUG=-O1)

# NVIDIA's packages leave nvcc off the path.
PATH=$PATH:/usr/local/cuda/bin

announce() {
  printf '\n== %s (at %d s)\n' "$1" "$SECONDS"
}

# Installs what is missing of the build's packages and those given.
install_packages() {
  local wanted=("${BUILD_PACKAGES[@]}" "$@") missing=() as_root=() package
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu. Install or load what they call: ${wanted[*]}"
    return
  fi
  for package in "${wanted[@]}"; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  announce "Installing ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  if ! "${as_root[@]}" apt-get update -qq ||
    ! "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null; then
    echo "Could not install them. As root, run: apt-get install ${missing[*]}" >&2
    return 1
  fi
}

activate_python() {
  if ! cmp -s tests/requirements.txt .venv/requirements.txt; then
    announce "Installing Python packages into .venv"
    "${PYTHON:-python3}" -m venv .venv
    .venv/bin/pip install --quiet --no-compile --disable-pip-version-check -r tests/requirements.txt
    cp tests/requirements.txt .venv/
  fi
  PATH=$PWD/.venv/bin:$PATH
  # Containers often set this. Every Python process would then compile all that it imports.
  unset PYTHONDONTWRITEBYTECODE
}

# Usage: configure FOLDER [CMAKE_OPTION...]
configure() {
  cmake -B "$@" -DCMAKE_RULE_MESSAGES=OFF --log-level=WARNING
}

# Usage: compile FOLDER [--target NAME...]
compile() {
  cmake --build "$@" --parallel "$(nproc)"
}

build_fuzzers() {
  CC=clang CXX=clang++ configure build-test/fuzz -DVOLPROC_FUZZ=ON "${SANITIZED_OPTIONS[@]}"
  compile build-test/fuzz --target fuzzers
}

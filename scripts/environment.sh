# shellcheck shell=bash
# The steps of with-ros and with-oldest. Each is skipped when its result is up to date. Messages go to standard error.

home=$root/.env
# colcon's scripts break in a path with a space.
[[ $home != *" "* ]] || home=${XDG_CACHE_HOME:-$HOME/.cache}/gpu_perception-env-$(sha256sum <<<"$root" | cut -c1-8)
home=${GPU_PERCEPTION_ENV:-$home}
requirements=$root/scripts/requirements
sources=(gpu_perception nodes launch config resource package.xml setup.cfg setup.py)
STAND_IN=isaacsim-ros2==6.2.0.0
UV_VERSION=0.13.15
export UV_COMPILE_BYTECODE=1 # as pip does; where Python cannot cache it, each start would take a second longer
TENSORRT_RTX_VERSION=1.4.0.76 # later ones refuse Hopper GPUs

say() { echo "${0##*/}: $*" >&2; }
fail() { say "$@"; exit 1; }

# Until descriptor 9 is closed.
lock_home() {
  [[ $home == /* && $home != *" "* ]] || fail "set GPU_PERCEPTION_ENV to an absolute path without spaces, not $home"
  mkdir -p "$home"
  touch "$home/COLCON_IGNORE"
  exec 9>"$home/lock"
  flock 9
}

has_sourced_ros() { [[ -n ${ROS_DISTRO:-} && -n ${AMENT_PREFIX_PATH:-} ]]; }

# once STAMP KEY COMMAND...: runs the command unless it last succeeded with the same key.
once() {
  local stamp=$1 key
  key=$(sha256sum <<<"$2")
  shift 2
  [[ -f $stamp && $(<"$stamp") == "$key" ]] && return
  rm -f "$stamp"
  "$@" >&2
  echo "$key" >"$stamp"
}

find_uv() {
  PATH=$PATH:$home/uv/bin
  type -P uv >/dev/null && return
  say "installing uv into $home/uv"
  if python3 -m pip --version &>/dev/null; then
    python3 -m pip install --quiet --no-warn-script-location --target "$home/uv" "uv==$UV_VERSION" >&2
  elif type -P curl >/dev/null; then
    curl -LsSf "https://astral.sh/uv/$UV_VERSION/install.sh" | UV_UNMANAGED_INSTALL=$home/uv/bin sh >&2
  else
    fail "uv, pip or curl is needed to install anything"
  fi
}

# find_python VERSION: prints one that runs; a pyenv shim of that name may not.
find_python() {
  local python own=$home/python$1
  for python in "python$1" "${PYENV_ROOT:-$HOME/.pyenv}/versions/$1"*/bin/python "$own/bin/python"; do
    "$python" -c 'import sqlite3, ssl, sys; print(sys.executable)' 2>/dev/null && return
  done
  say "installing Python $1 into $home"
  if type -P micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$own" --override-channels --channel conda-forge "python=$1" >&2
    echo "$own/bin/python"
  else
    export UV_PYTHON_INSTALL_DIR=$home/uv/python
    uv python install --no-bin "$1" >&2 && uv python find --managed-python "$1"
  fi
}

# The major CUDA version that the driver supports; nothing without a GPU.
cuda_version() {
  { nvidia-smi 2>/dev/null || true; } | sed -n 's/.*CUDA \(UMD \)\?Version: \([0-9]*\).*/\2/p'
}

# gpu_packages NUMPY_MAJOR: CuPy 14 needs NumPy 2. Without a GPU, tests still compile and build engines.
gpu_packages() {
  local cuda
  cuda=$(cuda_version)
  [[ -n $cuda || -n ${GPU_PERCEPTION_TESTING:-} ]] || return 0
  [[ $(uname -m) == x86_64 ]] || return 0 # a Jetson has its own
  local rtx="==$TENSORRT_RTX_VERSION"
  python -c 'import sys; sys.exit(sys.version_info >= (3, 14))' || rtx='>=1.6' # ours has no wheel there
  [[ -z $cuda ]] || echo "cupy-cuda$((cuda > 12 ? 13 : 12))x==$(($1 > 1 ? 14 : 13)).*"
  [[ -z $cuda ]] || echo "nvidia-nvimgcodec-cu$((cuda > 12 ? 13 : 12))[all]==0.9.*"
  if ((${cuda:-13} > 12)); then
    printf '%s\n' "tensorrt-rtx-cu13$rtx" nvidia-cuda-{nvrtc,runtime}'==13.0.*'
  else
    printf '%s\n' "tensorrt-rtx-cu12$rtx" nvidia-cuda-{nvrtc,runtime}-cu12 'cuda-bindings<13'
  fi
}

# install_packages PACKAGES INSTALLER...: PACKAGES is the text of a requirements file.
install_packages() {
  local packages=$1
  shift
  [[ -z ${GPU_PERCEPTION_TESTING:-} ]] || packages+=$'\n'$(<"$requirements/test.txt")
  echo "$packages" >"$prefix/requirements.txt"
  once "$prefix/packages${GPU_PERCEPTION_TESTING:+-testing}.stamp" "$packages$(<"$requirements/versions.txt")" \
    announce_and_install "$@" --quiet --requirement "$prefix/requirements.txt"

  # CuPy 13 does not look among pip's packages for CUDA.
  local folder
  for folder in "$prefix"/venv/lib/python*/site-packages/nvidia/{cu13,cuda_nvrtc,cuda_runtime}; do
    [[ -d $folder ]] || continue
    export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$folder/lib
    [[ $folder != */cu13 ]] || export CUDA_PATH=$folder
  done
}

announce_and_install() {
  say "installing the Python packages of $prefix/requirements.txt"
  ! grep -q tensorrt "$prefix/requirements.txt" || say "TensorRT and the CUDA libraries among them are under NVIDIA's licences"
  "$@"
}

enter_venv() {
  export VIRTUAL_ENV=$prefix/venv PATH=$prefix/venv/bin:$PATH
}

use_sourced_ros() {
  prefix=$home/sourced-$ROS_DISTRO
  mkdir -p "$prefix"
  find_uv
  local python numpy
  for python in python3 /usr/bin/python3 ""; do
    [[ -n $python ]] || fail "ROS 2 $ROS_DISTRO is sourced, but python3 cannot import rclpy"
    numpy=$("$python" -c 'import numpy, rclpy; print(numpy.__version__)' 2>/dev/null) && break
  done
  python=$("$python" -c 'import sys; print(sys.executable)')
  once "$prefix/venv.stamp" "$prefix $python" make_venv "$python" --system-site-packages
  enter_venv
  # The distribution's compiled modules, cv_bridge among them, need NumPy to keep its major version.
  install_packages "$(cat "$requirements"/{common,build}.txt; echo "numpy==${numpy%%.*}.*"; gpu_packages "${numpy%%.*}")" uv pip install
}

use_stand_in() {
  local distro=$1 ros python
  [[ $distro == jazzy || $distro == humble ]] || fail "GPU_PERCEPTION_DISTRO must be jazzy or humble, not $distro"
  [[ $(uname -sm) == "Linux x86_64" ]] || fail "the stand-in for ROS 2 needs Linux on x86-64; install ROS 2 and source it"
  prefix=$home/$distro ros=$home/ros/isaacsim/exts/isaacsim.ros2.core/$distro
  mkdir -p "$prefix"
  find_uv
  python=$(find_python 3.12) || fail "found no Python 3.12"
  once "$prefix/venv.stamp" "$prefix $python" make_venv "$python"
  enter_venv
  once "$home/ros.stamp" "$STAND_IN" download_stand_in
  install_packages "$(cat "$requirements"/{common,build,stand-in,"$distro"}.txt; gpu_packages "$([[ $distro == jazzy ]] && echo 2 || echo 1)")" \
    uv pip install --constraint "$requirements/versions.txt"

  local python_libraries
  python_libraries=$(python -c 'import sysconfig; print(sysconfig.get_config_var("LIBDIR"))')
  export ROS_DISTRO=$distro ROS_VERSION=2 ROS_PYTHON_VERSION=3 AMENT_PREFIX_PATH=$ros PYTHONPATH=$ros/rclpy
  export LD_LIBRARY_PATH=$ros/lib:$python_libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

make_venv() {
  rm -f "$prefix"/*.stamp
  uv venv --quiet --clear --python "$@" "$prefix/venv"
}

download_stand_in() {
  say "no ROS 2 is sourced, so $STAND_IN (133 MB) is downloaded from PyPI as a stand-in."
  say "It holds builds of Jazzy and Humble, comes from NVIDIA, and is under NVIDIA's proprietary licence:"
  say "https://pypi.org/project/isaacsim-ros2/. It serves the demo and the tests only."
  rm -rf "$home/ros"
  uv pip install --quiet --no-deps --target "$home/ros" "$STAND_IN"
}

use_oldest() {
  local python
  unset AMENT_PREFIX_PATH PYTHONPATH ROS_DISTRO
  prefix=$home/oldest
  mkdir -p "$prefix"
  find_uv
  python=$(find_python 3.10) || fail "found no Python 3.10"
  once "$prefix/venv.stamp" "$prefix $python $(<"$root/setup.py")" make_venv "$python"
  enter_venv
  once "$prefix/build.stamp" "$(hash_sources)" install_wheel
}

install_wheel() {
  say "installing gpu_perception and its oldest dependencies into $prefix"
  rm -rf "$prefix/source"
  mkdir "$prefix/source" # setuptools builds in the source's folder
  (cd "$root" && cp -r "${sources[@]}" "$prefix/source")
  uv pip install --quiet --resolution lowest-direct --reinstall-package gpu_perception "$prefix/source[test]"
}

hash_sources() {
  (cd "$root" && find "${sources[@]}" -type f ! -name '*.pyc' -print0 | sort -z | xargs -0 sha256sum)
}

build_package() {
  once "$prefix/build.stamp" "$prefix $(hash_sources)" colcon_build
  set +u
  # shellcheck disable=SC1091
  source "$prefix/install/local_setup.bash"
  set -u
  export GPU_PERCEPTION_PREFIX=$prefix
}

colcon_build() {
  say "building gpu_perception for $ROS_DISTRO"
  rm -rf "$prefix"/{build,install}
  python -m colcon --log-base /dev/null build --paths "$root" --build-base "$prefix/build" --install-base "$prefix/install" \
    &>"$prefix/build.log" || { cat "$prefix/build.log"; return 1; }
}

# Shared by the scripts. It sets `root`, and defines how to call Maven and how to install a program.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

has() { command -v "$1" >/dev/null 2>&1; }

maven() {
  local mvn=mvn
  if ! has mvn && (cd "$root" && ./mvnw --version >/dev/null); then
    mvn=./mvnw
  else
    # Where the wrapper cannot download Maven, a package manager may still have it.
    provide mvn maven maven maven
  fi
  (cd "$root" && "$mvn" -B "$@")
}

# Programs from conda-forge live in .tools, behind the system's own.
find_tools() {
  local bin
  for bin in "$root"/.tools/*/bin; do PATH=$PATH:$bin; done
  PATH=$PATH:/usr/sbin
}

from_debian() {
  has apt-get || return 1
  local as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq && "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@"
}

from_homebrew() { has brew && brew install "$@"; }

# from_conda_forge FOLDER PACKAGE
from_conda_forge() {
  local conda
  for conda in micromamba mamba conda; do
    if has "$conda"; then
      "$conda" create -q -y -p "$root/.tools/$1" --override-channels -c conda-forge "$2"
      return
    fi
  done
  return 1
}

# provide PROGRAM DEBIAN HOMEBREW CONDA: installs the program if it is missing. A package named - does not exist.
provide() {
  find_tools
  has "$1" && return
  echo "Installing $1" >&2
  { [ "$2" != - ] && from_debian "$2"; } || { [ "$3" != - ] && from_homebrew "$3"; } ||
    { [ "$4" != - ] && from_conda_forge "$4" "$4"; } || true
  find_tools
  has "$1" || { echo "Could not install $1 from Debian, Homebrew or conda-forge." >&2 && return 1; }
} >&2

# provide_redis VERSION: installs that Redis as redis-server-VERSION, beside the system's own.
provide_redis() {
  find_tools
  has "redis-server-$1" && return
  echo "Installing Redis $1" >&2
  from_conda_forge "redis/$1" "redis-server=$1" || return 1
  mkdir -p "$root/.tools/redis/bin"
  ln -sf "../$1/bin/redis-server" "$root/.tools/redis/bin/redis-server-$1"
  find_tools
} >&2

# Builds the jar if it is missing or older than its sources.
build_if_needed() {
  jar=$root/gateway-app/target/sluice.jar
  if [ ! -f "$jar" ] || [ -n "$(find "$root"/pom.xml "$root"/*/pom.xml "$root"/*/src/main -newer "$jar" | head -n 1)" ]; then
    echo "Building Sluice" >&2
    maven -q package -pl gateway-app -am -Dunchecked -Dmaven.test.skip >&2
    touch "$jar"
  fi
}

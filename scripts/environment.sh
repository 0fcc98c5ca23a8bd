# Sourced by the other scripts. `prepare EXTRAS` makes .venv hold GRACE at the locked versions.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv

prepare() {
  local stamp=$venv/.installed-${1:-base} wanted
  wanted=$(echo "$root" | cat - "$root/pyproject.toml" "$root/requirements.lock" | cksum)
  [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ] && return
  local python=${PYTHON:-python3}
  if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "grace: needs Python 3.11 or newer; set PYTHON to one" >&2
    exit 2
  fi
  echo "grace: installing Python packages into $venv (once)" >&2
  "$python" -m venv "$venv"
  (cd "$root" && "$venv/bin/python" -m pip install --quiet --disable-pip-version-check \
    --constraint requirements.lock --editable ".${1:+[$1]}" >&2)
  echo "$wanted" > "$stamp"
}

# Each argument is PROGRAM_OR_PATH:DEBIAN_PACKAGE. Tests that need one which stays missing skip.
install_system_packages() {
  local pair missing=() as_root=()
  for pair in "$@"; do
    command -v "${pair%:*}" > /dev/null || [ -e "${pair%:*}" ] || missing+=("${pair#*:}")
  done
  [ ${#missing[@]} = 0 ] && return
  [ "$(id -u)" = 0 ] || as_root=(sudo --non-interactive)
  echo "grace: installing ${missing[*]}" >&2
  { "${as_root[@]}" apt-get update -qq &&
    "${as_root[@]}" apt-get install -qq --yes --no-install-recommends "${missing[@]}"; } > /dev/null ||
    echo "grace: could not install ${missing[*]}; the tests that need them will skip" >&2
}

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

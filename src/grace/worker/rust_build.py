"""The commands that keep what rustc makes on the way to an image, and repeat its link.

python -m grace.worker.rust_build keep FOLDER RUSTC ARGUMENTS...
python -m grace.worker.rust_build relink FOLDER OBJECT IMAGE
"""

import filecmp
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import msgspec

from grace.core import rustc_arguments
from grace.core.errors import GraceError
from grace.core.files import write_atomically
from grace.core.rustc_arguments import RustcArguments
from grace.routes.rustc import MERGED, OPTIMISED, OUTPUTS, OWN_IMAGE, OWN_OBJECT

_LINK = "link.json"
# Cargo hands its job server over in open files, which only its own children have.
_JOB_SERVER = ("CARGO_MAKEFLAGS", "MAKEFLAGS", "MFLAGS")
_WORD = re.compile(r'(?:[^\s"]|"(?:[^"\\]|\\.)*")+')
_ESCAPE = re.compile(r'\\u\{(\w+)\}|\\x(\w\w)|\\(.)|"')
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "0": "\0"}


class _Link(msgspec.Struct):
    """rustc's own `command`, which links the object `code` into `image`."""

    command: list[str]
    code: str
    image: str


def own_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _JOB_SERVER}


def _unescaped(found: re.Match[str]) -> str:
    code, byte, character = found.groups()
    if byte:
        return os.fsdecode(bytes.fromhex(byte))
    return chr(int(code, 16)) if code else _CONTROLS.get(character, character or "")


def printed_command(text: str) -> list[str]:
    """Rust prints a command as a shell would read it, but with the escapes of its own strings."""
    words = [_ESCAPE.sub(_unescaped, word) for word in _WORD.findall(text)]
    folder, words = (["-C", words[1]], words[3:]) if words[:1] == ["cd"] else ([], words)
    return ["env", *folder, *words[words[:1] == ["env"] :]]


def keep(folder: Path, rustc: str, words: list[str]) -> None:
    """rustc's diagnostics are this command's."""
    (outputs := folder / OUTPUTS).mkdir(parents=True, exist_ok=True)
    words = [*rustc_arguments.without(words, "--out-dir"), "--out-dir", str(outputs)]
    image = RustcArguments(words).image
    asking = ["-Csave-temps", f"--print=link-args={folder}/link.txt"]
    environment = own_environment() | {"TMPDIR": str(folder)}
    if status := subprocess.run([rustc, *words, *asking], env=environment).returncode:
        sys.exit(status)
    merged = list(outputs.glob("*.rcgu.lto.after-restriction.bc"))
    if len(merged) != 1 or not Path(image).is_file():
        sys.exit("error: rustc did not link one merged module into the image that was expected")
    stem = str(merged[0]).removesuffix(".lto.after-restriction.bc")
    command = printed_command(os.fsdecode((folder / "link.txt").read_bytes()))
    (folder / _LINK).write_bytes(msgspec.json.encode(_Link(command, f"{stem}.o", image)))
    kept = {
        f"{merged[0]}": MERGED,
        f"{stem}.bc": OPTIMISED,
        f"{stem}.o": OWN_OBJECT,
        image: OWN_IMAGE,
    }
    for path, name in kept.items():
        Path(path).replace(folder / name)
    relink(folder, folder / OWN_OBJECT, again := folder / "again.image")
    if not filecmp.cmp(again, folder / OWN_IMAGE, shallow=False):
        sys.exit("error: rustc's link gives another image when it is repeated")


def relink(folder: Path, code: Path, image: Path) -> None:
    """The files keep their names, which a linker script can match and an image can hold."""
    own = msgspec.json.decode((folder / _LINK).read_bytes(), type=_Link)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        moved = {path: f"{scratch}/{Path(path).name}" for path in (own.code, own.image)}
        shutil.copy(code, moved[own.code])
        command = [moved.get(word, word) for word in own.command]
        done = subprocess.run(command, capture_output=True, env=own_environment())
        if done.returncode:  # rustc shows what a linker prints only if it fails
            sys.exit(os.fsdecode(done.stdout + done.stderr) or "error: the linker failed")
        write_atomically(image, Path(moved[own.image]).read_bytes())
        shutil.copymode(moved[own.image], image)


def main(words: list[str]) -> None:
    try:
        match words:
            case ["keep", folder, rustc, *arguments]:
                keep(Path(folder).absolute(), rustc, arguments)
            case ["relink", folder, code, image]:
                relink(Path(folder).absolute(), Path(code), Path(image))
            case _:
                sys.exit(__doc__)
    except (OSError, GraceError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main(sys.argv[1:])

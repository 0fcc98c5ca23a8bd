"""The route of rustc's last crate under full LTO: its merged module, libLLVM, rustc, then its link.

The baseline is rustc's own image. `worker/rust_build.py` keeps what rustc makes on the way to it,
and `worker/rust_object.py` has rustc generate the code of a tuned module.
"""

from __future__ import annotations

import os
import re

from grace.core import places, reasons, rustc_arguments
from grace.core.rustc_arguments import RustcArguments
from grace.routes.route import Route
from grace.routes.step import Step

TYPE_CHECKING = False

if TYPE_CHECKING:
    from typing import ClassVar

    from grace.core.commands import Command, Execute, Printed
    from grace.core.linkage import Evidence
    from grace.core.reasons import Reason
    from grace.core.recipe import Recipe
    from grace.routes.intent import Intent
    from grace.routes.invocation import Invocation

_BUILD, _OBJECT = "grace.worker.rust_build", "grace.worker.rust_object"
# What `rust_build` leaves in its folder.
MERGED, OPTIMISED, OWN_OBJECT, OWN_IMAGE = "merged.bc", "optimised.bc", "own.o", "own.image"
OUTPUTS = "out"
_IN_KEY = ("opt-level", "panic", "target-cpu", "target-feature", "relocation-model", "code-model")
# These add passes or outputs, or leave the code to the linker.
_UNUSUAL = (
    *("passes", "no-prepopulate-passes", "linker-plugin-lto", "save-temps", "remark"),
    *("profile-generate", "profile-use", "instrument-coverage"),
)
_HARMLESS_UNSTABLE = (
    *("unstable-options", "location-detail", "fmt-debug", "share-generics", "macro-backtrace"),
    *("allow-features", "threads", "embed-metadata", "binary-dep-depinfo"),
)
_NEITHER_ELF_NOR_WASM = ("-apple-", "-windows-", "-uefi", "-emscripten", "-wasip2", "nvptx", "-aix")


class RustcRoute(Route):
    """The step's name is the crate's root source, and its flags are all of rustc's arguments."""

    lock_kinds: ClassVar = {"size": "rust"}
    is_whole_program = True
    has_one_line_rules = True
    is_rebuilt_alone = True
    when_unproven = reasons.NOT_REGENERATED
    when_excluded = when_holding_excluded = reasons.EXCLUDED_CRATE
    # What `read_module` learns.
    _folder = ""
    _diagnostics = b""

    @classmethod
    def recognise(cls, call: Invocation) -> Step | Reason | None:
        if not (rustc := call.rustc):
            return None
        if reason := _objection(rustc):
            return reason
        if not call.is_wanted(cls.lock_kinds["size"], rustc.sources[0]):
            return reasons.LINK_NOT_LOCKED
        side_outputs = ["--emit=dep-info"] * ("dep-info" in rustc.emits)
        [source], image = rustc.sources, rustc.image
        return Step("rustc", source, rustc.words, None, call.compiler, image, side_outputs, "size")

    @property
    def _arguments(self) -> RustcArguments:
        return RustcArguments(self.step.flags)

    def identity(self, lock_folder: str) -> tuple[str, str]:
        codegen = self._arguments.codegen
        shaping = (f"-C{name}={codegen[name]}" for name in _IN_KEY if name in codegen)
        name = places.portable_name(lock_folder, self.step.locate(self.step.name))
        return name, " ".join(["rustc", *shaping])

    def folders(self, lock_folder: str) -> str:
        """The crate's name and its features."""
        settings = sorted(self._arguments.values("--cfg"))
        return " ".join([self._arguments.crate_name, *settings]).replace('"', "")

    def dependency_file(self) -> str | None:
        return f"{self._arguments.stem}.d" if self.step.side_outputs else None

    def _swaying_variables(self) -> tuple[str, ...]:
        """The dependency file names those that the source reads."""
        from grace.routes.lto_link import report_text

        rules = report_text(self.step.locate(self.dependency_file() or os.devnull))
        read = re.findall(r"^# env-dep:(\w+)", rules, re.MULTILINE)
        return (*read, "CARGO_MANIFEST_DIR", "OUT_DIR", "RUSTUP_TOOLCHAIN")

    def _inquire(self, execute: Execute) -> Intent:
        from grace.core.mandate import Mandate
        from grace.routes.intent import Intent, digest_of

        rustc = self._arguments
        settings = [rustc_arguments.setting(value) for value in rustc.values("-C")]
        options = [o for name, value in settings if name == "llvm-args" for o in value.split()]
        # A static image has no relocations to keep; any other has at least those of the baseline.
        model = rustc.codegen.get("relocation-model", "")
        if model.startswith(("ropi", "rwpi")):
            options.append(f"-relocation-model={model}")
        is_fixed = model == "static" or (not model and "-none" in rustc.value("--target"))
        digest = digest_of([self.identity(os.curdir)[1], *options])
        return Intent(None, Mandate(tuple(options)), not is_fixed, digest)

    def merged_sources(self, execute: Execute, folder: str) -> list[tuple[str, str]]:
        """Those of every library in the folders of its dependencies, be it linked or not."""
        import glob

        from grace.routes import depfile

        flags = rustc_arguments.without(self.step.flags, "--emit", "--out-dir", "-Cincremental")
        execute([self.compiler, *flags, "--emit=dep-info", "--out-dir", folder])
        files = glob.glob(f"{glob.escape(folder)}/*.d")
        for kind, _, path in (value.partition("=") for value in self._arguments.values("-L")):
            path = self.step.locate(path)
            libraries = glob.glob("lib*.rlib", root_dir=path) if kind == "dependency" else ()
            files += [f"{path}/{name[3:-5]}.d" for name in libraries]
        names = (name for file in files for name in depfile.first_prerequisites(file))
        return [(path, path) for path in {os.path.abspath(self.step.locate(n)) for n in names}]

    def _tool(self, module: str, *words: str) -> Command:
        from grace.core.commands import python_command

        return [*python_command(module), *words]

    def extract(self, stem: str) -> tuple[list[Command], str]:
        keeping = self._tool(_BUILD, "keep", stem, self.compiler, *self.step.flags)
        codegen, module = self._arguments.codegen, f"{stem}/live.bc"
        files = (str(self.toolchain.library), f"{stem}/{MERGED}", module)
        preparing = self._tool(_OBJECT, "prepare", *files, codegen["opt-level"])
        # The standard library has debug information, which would slow every later step.
        is_stripped = codegen.get("strip", "none") != "none"
        return [keeping, preparing + ["--strip-debug"] * is_stripped], module

    def read_module(self, execute: Execute, folder: str) -> str:
        self._folder = f"{folder}/rustc"
        (keeping, preparing), module = self.extract(self._folder)
        self._diagnostics = execute(keeping).stderr
        execute(preparing)
        return module

    def plain(self, output: str, form: str = ".o", module: str | None = None) -> Command:
        if module:
            return ["cp", f"{self._folder}/{OWN_IMAGE}", output]
        return [self.compiler, *self.step.flags]

    def printing(self, bitcode: str) -> Command:
        return self._tool(_OBJECT, "print", str(self.toolchain.library), bitcode)

    def compiling(self, recipe: Recipe, bitcode: str) -> Command:
        files = (str(self.toolchain.library), bitcode, self.object_of(bitcode))
        options = (f"-Cllvm-args={option}" for option in recipe.codegen_options)
        return self._tool(_OBJECT, "generate", *files, self.compiler, *self.step.flags, *options)

    def reporting_frames(self, command: Command) -> Command:
        return [*command, "-Cremark=prologepilog"]

    def report_on_plain(self, execute: Execute, module: str, stem: str) -> Printed:
        from grace.core.recipe import Recipe

        [own] = self.own_modules(execute, stem)
        return execute(self.reporting_frames(self.compiling(Recipe(()), own)))

    def own_modules(self, execute: Execute, stem: str) -> list[str]:
        return [f"{self._folder}/{OPTIMISED}"]

    def reports(self, stem: str, bitcode: str | None) -> Evidence:
        """With no linkage, the object is held to the bounds of a compile, which keep the link."""
        from grace.core.linkage import Evidence

        return Evidence.read(self.object_of(bitcode) if bitcode else f"{self._folder}/{OWN_OBJECT}")

    def generate(self, recipe: Recipe, bitcode: str, output: str, form: str = ".o") -> Command:
        return self._tool(_BUILD, "relink", self._folder, self.object_of(bitcode), output)

    @property
    def writes_side_files(self) -> bool:
        return False

    def generate_in_place(
        self, execute: Execute, recipe: Recipe, bitcode: str, output: str
    ) -> None:
        execute(self.generate(recipe, bitcode, output))

    def generating_for_the_build(self, recipe: Recipe, bitcode: str) -> Command:
        return self.generate(recipe, bitcode, self.step.output)

    def finish_for_the_build(self, execute: Execute, bitcode: str, printed: Printed) -> Printed:
        """What rustc printed and listed names the folder in which it ran."""
        import json
        from pathlib import Path

        from grace.core.commands import Printed
        from grace.core.files import write_atomically

        rustc = self._arguments
        old, new = f"{self._folder}/{OUTPUTS}/", os.path.join(rustc.value("--out-dir"), "")
        if name := self.dependency_file():
            rules = Path(old, os.path.basename(name)).read_bytes()
            write_atomically(Path(name), rules.replace(os.fsencode(old), os.fsencode(new)))
        if rustc.value("--error-format") == "json":
            old, new = (json.dumps(path, ensure_ascii=False)[1:-1] for path in (old, new))
        return Printed(b"", self._diagnostics.replace(os.fsencode(old), os.fsencode(new)))

    def extracted_as(self, stem: str) -> Route:
        route = RustcRoute(self.step, self.toolchain)
        route._folder = stem
        return route


def _objection(rustc: RustcArguments) -> Reason | None:
    codegen, target = rustc.codegen, rustc.value("--target")
    if not rustc.is_shipped:
        return reasons.RUST_PART
    if rustc.crate_types not in (["bin"], ["cdylib"]):
        return reasons.RUST_CRATE_TYPE.about(", ".join(rustc.crate_types))
    if (level := codegen.get("opt-level", "0")) not in ("s", "z"):
        return reasons.RUST_LEVEL.about(level)
    if not rustc.has_full_lto:
        return reasons.RUST_WITHOUT_LTO
    if any(part in target for part in _NEITHER_ELF_NOR_WASM):
        return reasons.RUST_TARGET.about(target)
    unstable = (rustc_arguments.setting(value)[0] for value in rustc.values("-Z"))
    has_debug = codegen.get("debuginfo", "0") not in ("0", "none") or rustc.values("-g")
    is_split = has_debug and codegen.get("split-debuginfo", "off") != "off"
    unusual = [
        *(f"-C{name}" for name in codegen if name in _UNUSUAL),
        *(f"-Z{name}" for name in unstable if name not in _HARMLESS_UNSTABLE),
        *(f"--emit={kind}" for kind in rustc.emits if kind not in ("link", "dep-info")),
        *["-Csplit-debuginfo"] * bool(is_split),
        *["-o"] * bool(rustc.values("-o")),
        *["several sources"] * (len(rustc.sources) > 1),
    ]
    return reasons.RUST_OPTION.about(unusual[0]) if unusual else None

"""The one table of reasons: why a command ran unchanged, or why a candidate was turned down.

Scripts rely on the ids, so one never changes or gets another meaning. The launcher imports this
for every call, so it imports nothing.
"""


class Reason:
    """`label` says in a few words what happened, and `advice` in a sentence what to do about it."""

    __slots__ = ("advice", "id", "label")

    def __init__(self, id: str, label: str, advice: str) -> None:
        self.id = id
        self.label = label
        self.advice = advice

    def about(self, *details: object) -> "Reason":
        """This reason with the gaps in its label filled."""
        return Reason(self.id, self.label.format(*details), self.advice)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reason) and (self.id, self.label) == (other.id, other.label)

    def __hash__(self) -> int:
        return hash(self.id)

    def __str__(self) -> str:
        return self.label

    def __repr__(self) -> str:
        return f"{self.label} [{self.id}]"


TABLE: dict[str, Reason] = {}
# The ids of those that ask nothing of the user.
IN_ORDER: set[str] = set()


def _listed(id: str, label: str, advice: str) -> Reason:
    TABLE[id] = Reason(id, label, advice)
    return TABLE[id]


def _in_order(id: str, label: str, why: str) -> Reason:
    IN_ORDER.add(id)
    return _listed(id, label, f"Nothing needs doing: {why}.")


_SEARCH_AGAIN = "Run `grace project` again, and commit the lock file."

# A command that runs unchanged.

NOT_CLANG = _listed("not-clang", "not clang", "Name clang as the compiler, as in `grace-cc clang`.")
UNREADABLE_RESPONSE_FILE = _listed(
    "unreadable-response-file",
    "unreadable response file",
    "Check that each @file in the command exists and can be read.",
)
READABLE_ONCE = _listed(
    "readable-once", "reads a pipe", "Put what the pipe gives into a regular file."
)
NO_OBJECT_FILE = _in_order("no-object-file", "no object file", "the command writes no code to tune")
NO_SOURCE = _listed("no-source", "no source", "Name one source file in the command.")
SEVERAL_SOURCES = _listed(
    "several-sources", "several sources", "Compile each source with a command of its own."
)
STANDARD_INPUT = _listed("standard-input", "standard input", "Compile from a regular file.")
LATE_LANGUAGE = _listed("late-language", "-x after the source", "Put -x before the source.")
ASSEMBLY = _in_order("assembly", "assembly", "no pass applies to assembly")
OTHER_LANGUAGE = _listed(
    "other-language", "not C or C++", "If the file is C or C++, say so with -x c or -x c++."
)
OTHER_LEVEL = _listed(
    "other-level",
    "-{}, not -Os or -Oz",
    "Compile with -Oz for size, or run `grace project --objective runtime` for speed.",
)
CONFIGURE_PROBE = _in_order("configure-probe", "configure probe", "its output is thrown away")
LTO_COMPILE = _listed(
    "lto-compile",
    "link-time optimisation",
    "Run `grace project`, which tunes the link, where the code is generated.",
)
SANITIZER = _listed("sanitizer", "sanitizer", "Tune a build that has no -fsanitize flags.")
PROFILING = _listed(
    "profiling",
    "coverage or profiling",
    "Tune a build that writes no profile. One from -fprofile-generate may be read at -O2 or -O3.",
)
ADDED_PASS = _listed(
    "added-pass",
    "the compiler adds {}",
    "Leave out the flag that adds this pass; `clang -###` shows those from files and wrappers too.",
)
NOT_REPRODUCED = _listed(
    "not-reproduced",
    "clang's object cannot be reproduced from its IR",
    "Look for a flag that clang ignores on IR, such as -fsjlj-exceptions, or for a time stamp.",
)
NOT_REGENERATED = _listed(
    "not-regenerated",
    "the link's code cannot be generated again from its IR",
    "Look for an LLVM option that only the linker or rustc reads; --verbose shows each command.",
)
SECTIONS_UNCHECKED = _listed(
    "sections-unchecked",
    "code in a named section, and not ELF",
    "Move that code into a file of its own, so that the rest can be tuned.",
)
COMPACT_RELOCATIONS = _listed(
    "compact-relocations", "compact relocations", "Leave out -Wa,--crel to tune this file."
)
VECTOR_LIBRARY = _listed(
    "vector-library", "vector library", "Leave out -fveclib to tune this file."
)
PLUGIN = _listed("plugin", "compiler plug-in", "Tune a build that loads no plug-in.")
EMBEDDED_INPUT = _listed(
    "embedded-input",
    "embedded bitcode or command line",
    "Leave out -fembed-bitcode, -frecord-command-line and their like to tune this file.",
)
EXTRA_OUTPUT = _listed(
    "extra-output",
    "extra compiler output",
    "Leave out -save-temps, -ftime-trace and their like to tune this file.",
)
OFFLOADING = _listed(
    "offloading", "offloading", "Move the host code that is to be tuned into a file of its own."
)
PLAIN_LINK = _in_order("link", "link", "without -flto, the compiles are tuned")
THIN_LTO_LINK = _listed(
    "thin-lto-link",
    "ThinLTO link without lld",
    "Link with -fuse-ld=lld, or use -flto in place of -flto=thin.",
)
LINK_WITHOUT_LLD = _listed(
    "link-without-lld",
    "LTO link by neither lld nor GNU ld with LLVM's plug-in",
    "Link with -fuse-ld=lld, or with -fuse-ld=bfd where LLVMgold.so is installed.",
)
LINK_NOT_ELF = _listed(
    "link-not-elf",
    "LTO link for WebAssembly, macOS or Windows",
    "Only links that write ELF are tuned. Without -flto, each compile is.",
)
UNUSUAL_LINK = _listed(
    "unusual-link",
    "LTO link with unusual flags",
    "Leave out -r, -gsplit-dwarf and the linker's own LTO options.",
)
LINK_NOT_LOCKED = _listed("link-not-locked", "LTO link that is not in a lock file", _SEARCH_AGAIN)
EXCLUDED = _listed("excluded", "excluded by the settings", "To tune it, take it out of `exclude`.")
EXCLUDED_LTO = _listed(
    "excluded-lto",
    "excluded by the settings, but compiled with -flto",
    "Compile it with -fno-lto, since tuning the link would change it too.",
)
EXCLUDED_LINK = _listed(
    "excluded-link",
    "LTO link that holds excluded code",
    "Compile the excluded sources with -fno-lto.",
)
EXCLUDED_CRATE = _listed(
    "excluded-crate",
    "Rust program that holds excluded code",
    "LTO merges every crate, so the program can be tuned only if `exclude` names none of them.",
)
RUST_PART = _in_order(
    "rust-part",
    "Rust library, macro, build script or test",
    "a library's code is tuned in the program that links it",
)
RUST_CRATE_TYPE = _listed(
    "rust-crate-type",
    "Rust crate of type {}",
    'Build a program, or set crate-type = ["cdylib"] alone under [lib] in Cargo.toml.',
)
RUST_LEVEL = _listed(
    "rust-level",
    'Cargo profile with opt-level = {}, not "z" or "s"',
    'Set opt-level = "z" and lto = true under [profile.release] in Cargo.toml, and use --release.',
)
RUST_WITHOUT_LTO = _listed(
    "rust-without-lto",
    "Cargo profile without full LTO",
    "Set lto = true under [profile.release] in Cargo.toml.",
)
RUST_TARGET = _listed(
    "rust-target", "Rust for {}", "Build for a target whose output is ELF or a WebAssembly module."
)
RUST_OPTION = _listed(
    "rust-option", "rustc with {}", "Take that option out of RUSTFLAGS or the Cargo profile."
)
NOT_LOCKED = _listed("not-locked", "not in the lock file", _SEARCH_AGAIN)
NO_LOCK_FILE = _listed("no-lock-file", "no lock file", "Run `grace project`, or set GRACE_LOCK.")
LOCKED_OTHERWISE = _listed("locked-otherwise", "locked only for {}", _SEARCH_AGAIN)
LINK_NOT_SEEN = _listed(
    "link-not-seen",
    "LTO link that did not go through the launcher",
    "Link with `grace-cc clang`; for CMake, set CMAKE_C_LINKER_LAUNCHER=grace-cc.",
)
OUTSIDE_ARTIFACT = _in_order("outside-artifact", "not in the artifact", "its bytes do not count")
TOO_LARGE = _listed("too-large", "larger than max_input_mb", "Raise that setting to tune it.")
LOCKED_UNTUNED = _listed(
    "locked-untuned",
    "locked to the compiler's own output",
    "If the unit is part of the artifact, `grace project` with a larger --budget may beat that.",
)
OUT_OF_TIME = _listed("out-of-time", "the budget ran out before its turn", "Raise --budget.")
NO_GAIN = _listed("no-gain", "nothing beat clang", "`grace project` searches further.")
COMPILE_FAILED = _listed("compile-failed", "compile failed", "See the compiler's own message.")
UNUSABLE_TOOLCHAIN = _listed(
    "unusable-toolchain",
    "unusable toolchain (see grace doctor)",
    "Run `grace doctor`, which names what is missing.",
)
BAD_SETTINGS = _listed(
    "bad-settings", "bad settings or lock file", "Mend the file that the build's output names."
)
FAULT = _listed("fault", "fault", "Build again with GRACE_LOG=FILE, which records the cause.")

# A command that the launcher serves.

TUNED = _listed("tuned", "tuned", "To search only once, run `grace project`.")
REPLAYED = _in_order("replayed", "replayed from the lock file", "the output is the locked one")
REPLAYED_FOR_SPEED = _in_order(
    "replayed-for-speed", "replayed for speed", "the output is the locked one"
)
COMPILED_FOR_LINK = _in_order(
    "compiled-for-link", "compiled for a tuned link", "the link generates its code"
)
BUILT_FOR_TIMING = _in_order(
    "built-for-timing", "built for a timing", "`grace project` asked for it"
)
OTHER_LLVM = _listed("other-llvm", "replayed with another LLVM", _SEARCH_AGAIN)
EDITED_SOURCE = _listed("edited-source", "replayed on an edited source", _SEARCH_AGAIN)
OTHER_FLAGS = _listed("other-flags", "replayed to other code under other flags", _SEARCH_AGAIN)
RECIPE_DROPPED = _listed("recipe-dropped", "its locked recipe no longer wins", _SEARCH_AGAIN)
OTHER_SIZE = _listed("other-size", "replayed to another size", _SEARCH_AGAIN)
_RESTORE = "Restore the file that was committed with the lock file, or run `grace project` again."
NO_PROFILE = _listed("no-profile", "the profile {} is missing", _RESTORE)
OTHER_PROFILE = _listed(
    "other-profile", "the profile {} is damaged, or is not the locked one", _RESTORE
)
PROFILE_OF_OTHER_LLVM = _listed(
    "profile-of-other-llvm", "the profile is from LLVM {}", _SEARCH_AGAIN
)
STALE_PROFILE = _listed(
    "stale-profile", "the profile is stale for {} of {} functions", _SEARCH_AGAIN
)
FAILS_WITH_PROFILE = _listed(
    "fails-with-profile", "clang fails with the profile, and not without", _SEARCH_AGAIN
)
PROFILE_MOVES_CODE = _listed(
    "profile-moves-code",
    "a profile could move code out of its named section",
    "Move that code into a file of its own, so that the rest can have the profile.",
)

# A candidate that is turned down.

INVALID_RESULT = _in_order(
    "invalid-result",
    "is invalid, or loses what the program needs",
    "--verbose names the symbol or the fault",
)
_KEPT = "the compiler's own choice is kept, and --verbose names it"
NEW_SYMBOL = _listed(
    "new-symbol",
    "needs a symbol that the baseline does not",
    "`grace project` allows those that the build's images hold already.",
)
LOST_REFERENCE = _in_order("lost-reference", "drops a reference to another object", _KEPT)
OTHER_EXPORTS = _in_order("other-exports", "changes an exported symbol", _KEPT)
NEW_RELOCATION = _in_order("new-relocation", "adds an absolute address", _KEPT)
OTHER_SECTIONS = _in_order("other-sections", "changes a special section", _KEPT)
OTHER_CONSTRUCTORS = _in_order("other-constructors", "changes the constructors", _KEPT)
LEAVES_SECTION = _in_order("leaves-section", "moves code out of its named section", _KEPT)
OTHER_MEMBERS = _listed(
    "other-members",
    "links other archive members",
    "If the link names a library before the objects, move it after them.",
)
OTHER_DEFINITION = _in_order("other-definition", "links another definition of a symbol", _KEPT)
LLVM_CRASHED = _listed(
    "llvm-crashed", "crashes LLVM", "If that is frequent, try another release with --llvm."
)
TRIAL_TIMED_OUT = _listed("trial-timed-out", "takes too long to compile", "Raise --trial-seconds.")
TRIAL_OUT_OF_MEMORY = _listed(
    "trial-out-of-memory", "takes too much memory to compile", "Raise --trial-memory-mb."
)
CANNOT_BE_BUILT = _listed(
    "cannot-be-built",
    "cannot be built, or exceeds a limit",
    "Run with --verbose to see which tool or limit refused it.",
)
STACK_GROWTH = _listed(
    "stack-growth", "exceeds --max-stack-growth", "If the stack has room, raise --max-stack-growth."
)
FAILS_BUILD = _listed(
    "fails-build", "fails the build", "Run with --verbose to see what the build printed."
)
NOT_REPLAYED = _listed(
    "not-replayed",
    "does not replay in the build",
    "Look for an input that changes with each build; --verbose shows what the launcher did.",
)
ENLARGES_IMAGE = _in_order("enlarges-image", "enlarges the image", "the smaller image is kept")
FAILS_LINK = _listed(
    "fails-link", "fails --link", "Run with --verbose to see what the link printed."
)
_SUSPECT = "Look for undefined behaviour with a sanitizer; if there is none, LLVM may have a bug."
FAILS_CHECK = _listed("fails-check", "fails --check", _SUSPECT)
EXITS_OTHERWISE = _listed("exits-otherwise", "exits with {}, not {}", _SUSPECT)
RUN_TIMED_OUT = _listed("run-timed-out", "times out", _SUSPECT)
PRINTS_OTHERWISE = _listed(
    "prints-otherwise",
    "prints something else",
    "If the workload's output changes by itself, add --output-varies.",
)
TOO_SLOW = _listed(
    "too-slow", "exceeds --max-slowdown", "To save more bytes, raise --max-slowdown."
)
SLOWS_A_WORKLOAD = _listed(
    "slows-a-workload", "slows one of the workloads", "Leave out any --run that does not matter."
)
NOT_PROVEN = _listed(
    "not-proven",
    "is not significantly faster",
    "Time a longer workload on an idle machine, or give a larger --budget.",
)

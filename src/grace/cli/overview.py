"""`grace --help`. It is plain text, since importing the argument parser takes far longer."""

SUMMARY = "Make clang's output smaller than -Oz or faster than -O3, by learned pass sequences."
VERBOSE = (
    "--verbose prints each command that is run, each decision and any traceback.\n"
    "GRACE_LOG=FILE appends the same to a file."
)
TEXT = f"""Usage: grace COMMAND [OPTIONS]

{SUMMARY}

Tune
  tune        Tune source or IR files
  project     Tune a whole build under its own tests, and write grace.lock
  advise      Measure plain flags that shrink a build, with no launcher
  cc          Stand before the compiler in a build, and replay grace.lock
  stats       Say what `grace cc` did with each call

Research
  train       Learn a coreset from a corpus
  corpus      Build, slice and check a corpus
  coreset     List, show and import coresets
  bench       Compare tuning methods on suites of programs
  baselines   Train the methods that `bench` compares with
  features    Count the Autophase features of a program

This machine
  doctor      Check the toolchain, and say how to mend it
  toolchain   List and install LLVM releases
  config      Print each setting, and where it comes from
  cache       Clear the result cache
  completion  Print a completion script for bash, zsh or fish

Examples
  grace tune main.c -o main.o -- -Iinclude
  grace tune hot.c --objective runtime --link 'clang {{}} main.o -o {{exe}}' --run '{{exe}}'
  grace project --build 'make CC="$CC" CFLAGS=-Oz' --check 'make test' --artifact app

`grace COMMAND --help` lists a command's options, and `grace --version` prints the version.
{VERBOSE}"""

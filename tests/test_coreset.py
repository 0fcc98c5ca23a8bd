import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import front_end, run, write_coreset

from grace import objectives
from grace.core import catalogue, pipeline
from grace.coreset import shipped
from grace.coreset.importer import import_sequences

PASSES = catalogue.usable(None, 22, "unsound")


def test_shipped_coresets_are_stable_and_say_how_they_were_trained(grace):
    listed = {r["name"]: r for r in grace("coreset", "list", "--json").records}
    assert listed["instcount"]["sequences"] == 66 and listed["cycles"]["sequences"] == 1000
    for name in listed:
        coreset = shipped.find(name)
        assert listed[name]["sequences"] == len(coreset.sequences)
        assert coreset.training.command.startswith("grace train ")
        assert coreset.training.corpus.modules >= {
            "instcount": 500,
            "cycles": 200,
            "speed": 100,
        }.get(name, 250)
        assert not set(coreset.training.corpus.packages) & set(coreset.training.corpus.held_out)
        # LLVM 10 writes no object, and its coreset serves the paper's protocol too.
        release, tier = (10, "unsound") if name == "instcount-llvm10" else (18, "stable")
        allowed = catalogue.usable(objectives.find(coreset.objective).aim, release, tier)
        demoted_since = {"-machine-outliner-reruns=2"}  # tuning drops it from its sequence
        assert {g for entry in coreset.sequences for g in entry.genes} <= {*allowed, *demoted_since}
    assert "NegRate" in grace("coreset", "show", "instcount").stdout


def test_the_target_picks_the_coreset():
    triples = ("thumbv7em-none-unknown-eabi", "x86_64-pc-linux-gnu", "arm64-apple-macosx", "wasm32")
    names = [objectives.find("size").coreset_name(triple, 18) for triple in triples]
    assert names == ["size-thumb", "size-x86-64", "size-x86-64", "size-wasm"]
    assert objectives.find("size").coreset_name("riscv32-unknown-elf", 18) == "size-riscv"
    by_release = [objectives.find("instcount").coreset_name("", major) for major in (10, 18)]
    assert by_release == ["instcount-llvm10", "instcount"]


@pytest.mark.parametrize("target", ["arm-none-eabi", "armeb-none-eabi"])
@pytest.mark.parametrize(
    "cpu",
    ["arm7tdmi", "arm926ej-s", "arm1156t2-s", "arm1176jzf-s"]
    + [f"cortex-{core}" for core in ("m0", "m0plus", "m3", "m4", "m23", "m33", "m55", "a7")],
)
def test_a_core_without_thumb2_gets_the_thumb1_coreset(llvm, target, cpu):
    flags = (f"--target={target}", f"-mcpu={cpu}", "-mthumb")
    Path("empty.c").touch()
    module = front_end(llvm, "empty.c", Path("empty.ll"), *flags)
    [triple] = re.findall(r'target triple = "(.*)"', module.read_text())
    has_thumb2 = "__thumb2__" in run(llvm.tool("clang"), *flags, "-dM", "-E", "empty.c")
    chosen = objectives.find("size").coreset_name(triple, 18)
    assert chosen == ("size-thumb" if has_thumb2 else "size-thumb1")


def test_import_reads_flags_and_pipelines_as_users_save_them(grace):
    lines = [
        "--sroa  --EARLY-CSE-MEMSSA -functionattrs --structurizecfg ",
        "",
        "# a comment",
        "-passes='function(sroa,loop-mssa(licm)),cgscc(inline)'",
        "-Oz",
    ]
    Path("in.txt").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    assert "structurizecfg (1)" in grace("coreset", "import", "in.txt", "-o", "c.json").stderr
    assert [entry["genes"] for entry in json.loads(Path("c.json").read_text())["sequences"]] == [
        ["sroa", "early-cse<memssa>", "function-attrs"],
        ["sroa", "licm", "inline"],
        ["default<Oz>"],
    ]


@given(st.lists(st.sampled_from(PASSES), min_size=1, max_size=8), st.sampled_from([18, 22]))
def test_a_reported_pipeline_imports_as_its_genes(tmp_path_factory, genes, major):
    path = tmp_path_factory.mktemp("import") / "in.txt"
    path.write_text(pipeline.pipeline_text(tuple(genes), major))
    assert import_sequences(path)[0].sequences[0].genes == tuple(genes)


def test_the_published_coreset_imports_whole(suites):
    coreset, dropped = import_sequences(suites / "published_coreset.txt")
    assert (len(coreset.sequences), list(dropped)) == (100, [])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format": 1, "sequences": [{"ge', "truncated"),
        ('{"format": 1, "sequences": []}', "length >= 1"),
        ('{"format": 2}', "newer GRACE"),
        ("", "not a valid coreset"),
    ],
)
def test_a_damaged_coreset_is_named(grace, text, cause):
    Path("c.json").write_text(text)
    stderr = grace("coreset", "show", "c.json", status=2).stderr
    assert "c.json" in stderr and cause in stderr


def test_a_coreset_can_name_only_catalogue_genes(grace):
    write_coreset(Path("c.json"), ["sroa"], ["-load-pass-plugin=x.so"])
    assert "sequence 2 has the unknown gene" in grace("coreset", "show", "c.json", status=2).stderr

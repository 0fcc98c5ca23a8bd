"""The shape of the code, and the parts that the architecture page adds as examples."""

import ast
import graphlib
import re
import shutil
import sys
from collections import Counter
from pathlib import Path

import grimp
import pytest
from support import EXAMPLE, ROOT, front_end, run

from grace import objectives

SOURCE = ROOT / "src" / "grace"
TREES = {path.relative_to(SOURCE): ast.parse(path.read_text()) for path in SOURCE.rglob("*.py")}


def test_no_files_import_each_other():
    graph = grimp.build_graph("grace", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(TREES)


def test_every_file_says_what_it_is_for():
    assert [path for path, tree in TREES.items() if not ast.get_docstring(tree)] == []


def test_a_public_class_name_means_one_thing():
    nodes = (node for tree in TREES.values() for node in tree.body)
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and name[0] != "_"] == []


def test_only_the_parts_compare_the_names_of_objectives_and_steps():
    names = {*objectives.NAMES, "compile", "prelink", "link"}
    comparing = {
        path
        for path, tree in TREES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Compare | ast.MatchValue)
        and names & {n.value for n in ast.walk(node) if isinstance(n, ast.Constant)}
    }
    assert {path.parts[0] for path in comparing} <= {"objectives", "routes"}


@pytest.fixture
def add_part(monkeypatch):
    """Copies the package, then adds the page's file for a part and changes one registry line."""

    def add(package, old, new):
        shutil.copytree(SOURCE, "patched/grace")
        page = (ROOT / "docs" / "architecture.md").read_text()
        path, code = re.search(rf"```python\n# ({package}/\w+\.py)\n(.*?)```", page, re.S).groups()
        Path("patched/grace", path).write_text(code)
        registry = Path("patched/grace", package, "__init__.py")
        text = registry.read_text()
        assert old in text and new.removesuffix(old).strip() in page
        registry.write_text(text.replace(old, new, 1))
        monkeypatch.setenv("PYTHONPATH", str(Path("patched").resolve()))

    return add


def test_an_objective_is_one_file_and_one_line(add_part, grace, llvm, small_coreset):
    add_part("objectives", '"cycles":', '"bitcode": "BitcodeSize",\n"cycles":')
    words = ("tune", EXAMPLE, "-o", "a.bc", "--objective", "bitcode", "--json")
    [record] = grace(*words).records
    assert record["baseline"] > record["tuned"] == Path("a.bc").stat().st_size


def test_a_stage_is_one_file_and_one_line(add_part, grace, small_coreset):
    add_part("stages", '"functions.', '"twice.RunTwice": ("twice",),\n"functions.')
    [record] = grace("tune", EXAMPLE, "--refine", "twice", "--json").records
    assert record["evaluations"] == 4 + 1 + 1


def test_a_gate_is_one_file_and_one_line(add_part, grace, small_coreset):
    add_part("gates", '"stack"', '"no_new_frames", "stack"')
    Path("a.c").write_text(
        "void use(char *), fill(char *);\n"
        "static int either(int which) { char b[999];\n"
        "  if (which) { use(b); use(b + 1); return b[5] * b[3]; }\n"
        "  fill(b); fill(b + 4); return b[9] - b[1]; }\n"
        "int first(void) { return either(1) + 1; } int second(void) { return either(0) + 2; }\n"
    )
    Path("c.json").write_text(
        '{"format": 1, "sequences": [{"genes": ["-inline-threshold=120", "default<Oz>"]}]}'
    )
    words = ("tune", "a.c", "--coreset", "c.json", "--refine", "none", "--max-stack-growth", 5000)
    done = grace(*words, "--verbose", "--json", "--", "--target=thumbv7em-none-eabi")
    assert done.records[0]["fell_back"] and "[stack-growth]" in done.stderr


def test_a_route_is_one_file_and_one_line(add_part, grace, llvm, clang, small_coreset):
    add_part("routes", '"compile":', '"bitcode": "BitcodeRoute",\n"compile":')
    front_end(llvm, EXAMPLE, Path("a.bc"))
    run(sys.executable, "-m", "grace", "cc", clang, "-Oz", "-c", "a.bc")
    [record] = grace("stats", "--json").records
    assert record["id"] == "tuned" and record["tuned"] < record["baseline"]

import csv
from pathlib import Path

from grace.core.features import NAMES

IR = """
declare i32 @g()
define i32 @f(i32 %x) {
entry:
  %slot = alloca i64
  switch i32 %x, label %other [ i32 0, label %join
                                i32 7, label %join ]
other:
  %r = call i32 @g()
  %s = add i32 %r, 1
  br label %join
join:
  %v = phi i32 [ %x, %entry ], [ %x, %entry ], [ %s, %other ]
  ret i32 %v
}
"""


def test_a_module_counted_by_the_rules(each_llvm, grace):
    Path("m.ll").write_text(IR)
    [record] = grace("features", "m.ll", "--llvm", each_llvm.major, "--json").records
    counted = {name: n for name, n in zip(NAMES, record["features"], strict=True) if n}
    assert counted == {
        **{"BBNumArgsLo": 1, "onePred": 1, "onePredOneSuc": 1, "oneSuccessor": 1, "morePreds": 1},
        **{"BB03Phi": 1, "BBNoPhi": 2, "BeginPhi": 1, "BranchCount": 1, "returnInt": 1},
        **{"CriticalCount": 2, "NumEdges": 4, "const32Bit": 4, "numConstZeroes": 1},
        **{"numConstOnes": 2, "UncondBranches": 1, "binaryConstArg": 1, "NumAddInst": 1},
        **{"NumAllocaInst": 1, "BlockLow": 3, "NumBrInst": 1, "NumCallInst": 1, "NumPHIInst": 1},
        **{"NumRetInst": 1, "TotalBlocks": 3, "TotalInsts": 7, "TotalMemInst": 2},
        **{"TotalFuncs": 2, "ArgsPhi": 3, "testUnary": 1},
    }


def test_all_335_programs_match_compilergym(suites, grace):
    with (suites / "autophase_llvm10.csv").open() as file:
        header, *rows = csv.reader(file)
    records = grace("features", suites / "llvm10", "--llvm", "10", "--json").records
    counted = {str(Path(r["input"]).relative_to(suites / "llvm10")): r["features"] for r in records}
    assert header[1:] == NAMES
    assert len(counted) == 335
    assert counted == {row[0]: [int(cell) for cell in row[1:]] for row in rows}

from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st
from support import EXAMPLE, count_after, front_end

from grace.core import catalogue, pipeline
from grace.core.trial import branch_points

sequences = st.lists(st.sampled_from(sorted(catalogue.genes())), max_size=12).map(catalogue.normal)


def test_every_pass_has_the_right_adaptor(each_llvm):
    front_end(each_llvm, EXAMPLE, Path("console.bc"))
    stable = catalogue.usable(None, each_llvm.major, "stable")
    assert count_after(each_llvm, "console.bc", pipeline.pipeline_text(stable, each_llvm.major))


def test_tiers_hold_back_the_known_hazards():
    stable, experimental = (set(catalogue.usable("size", 18, t)) for t in catalogue.TIERS[:2])
    assert {"newgvn", "mergefunc", "iroutliner", "attributor"} <= experimental - stable
    assert not {"lowerinvoke", "loweratomic", "strip", "gvn-sink"} & experimental
    assert ["gvn-sink" in catalogue.usable(None, 19, t) for t in catalogue.TIERS[:2]] == [
        False,
        True,
    ]
    assert not {"structurizecfg", "internalize"} & set(catalogue.genes())
    assert "loop-reroll" not in catalogue.usable("size", 18, "unsound")


def test_spelling_follows_the_release():
    genes = ("sroa", "licm", "globalopt", "lowerswitch", "inline")
    assert pipeline.pipeline_text(genes, 18) == (
        "function(sroa,loop-mssa(licm)),globalopt,function(lowerswitch),cgscc(inline)"
    )
    assert "lower-switch" in pipeline.pipeline_text(genes, 19)


@given(sequences)
def test_normal_form_is_stable_and_sets_an_option_once(genes):
    assert catalogue.normal(genes) == genes
    names = [gene.partition("=")[0] for gene in genes if gene[0] == "-"]
    assert len(names) == len(set(names))


def test_cuts_fall_where_sequences_part():
    cuts = branch_points([("a", "b", "c"), ("a", "b", "d"), ("a", "e"), ("a", "b"), ("x",)])
    assert list(cuts.values()) == [(1, 2), (1, 2), (1,), (1,), ()]

"""`--fix` applies what is certain, and only offers what is a guess."""

import json
from pathlib import Path

import pytest

from support.command import WRONG_VOTE, found, run, write
from support.fixtures import function

GIVEN = "%x: f32, %n: i32, %b: i1, %p: !llvm.ptr"
MAPS = "".join(f"#map{number}_a = affine_map<(d) -> (d + {number})>\n" for number in range(500))
GUESSES = [
    ("#map1 = affine_map<(d) -> (d)>\nfunc.func private @f(memref<4xf32, #map12>)", "#map1"),
    ("#map_1 = affine_map<(d) -> (d)>\nfunc.func private @f(memref<4xf32, #map1>)", "#map_1"),
    (MAPS + "func.func private @f(memref<4xf32, #map417_aa>)", "#map417_a"),
    ("!tile_128 = vector<128xf16>\nfunc.func private @f(!tile_1280)", "!tile_128"),
    (function(GIVEN, "%r = math.rcbrt %x : f32"), "math.cbrt"),
    (function(GIVEN, "%r = nvvm.vote.sync balot %n, %b -> i32"), "ballot"),
    (function(GIVEN, "nvvm.fence.proxy.release #nvvm.mem_scopes<gpu>"), "#nvvm.mem_scope"),
    (function(GIVEN, "%r = llvm.atomicrmw max %p, %x monotonic : !llvm.ptr, f32"), "fmax"),
    (function(GIVEN, "nvvm.prefetch level = L2 uniform, %p : !llvm.ptr"), "L1"),
    (function("", "", "llvm.func", "nvvm.kernel, nvvm.max_ntid = array<i32: 64>"), "nvvm.maxntid"),
]


@pytest.mark.parametrize(("text", "guess"), GUESSES, ids=[guess for _, guess in GUESSES])
def test_a_guess_is_offered_and_never_applied(text, guess):
    write({"a.mlir": text})
    assert (found("fix", "a.mlir"), found("fix_applicability", "a.mlir")) == ([guess], ["unsafe"])
    shown = run("check", "a.mlir")
    assert f"perhaps change to `{guess}`" in shown.stdout and "fixable" not in shown.stderr
    assert run("check", "--diff", "a.mlir").stdout == ""
    assert run("check", "--fix", "--deny-warnings", "a.mlir").status == 1
    assert Path("a.mlir").read_text() == text


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("nvvm.cp.async.commit_group", "nvvm.cp.async.commit.group"),
        ("nvvm.fence.proxy.release #nvvm.memscope<GPU>", "nvvm.fence.proxy.release #nvvm.mem_scope<gpu>"),
        ("%r = nvvm.vote.sync ballot %n, %b -> i1", "%r = nvvm.vote.sync ballot %n, %b -> i32"),
    ],
)
def test_what_can_mean_only_one_thing_is_applied(wrong, right):
    assert found("fix_applicability", "-", stdin=function(GIVEN, wrong)) == ["safe"]
    assert run("check", "--fix", "-", stdin=function(GIVEN, wrong))[:2] == (0, function(GIVEN, right))


@pytest.mark.parametrize(
    "body",
    [
        '"nvvm.barrier"(%n) <{operandSegmentSizes = array<i32: 1, 0>}> : (i32) -> ()',  # valid again in MLIR 24
        "%r = nvvm.vote.ballot.sync %n, %b : i32",  # a fork may have kept it
    ],
)
def test_a_recent_change_is_only_a_guess_for_an_unknown_release(body):
    text = function(GIVEN, body)
    assert run("check", "--fix", "--mlir-version", "newer", "-", stdin=text)[:2] == (0, text)
    assert run("check", "--fix", "--mlir-version", "22", "-", stdin=text).stdout != text


def test_a_form_that_is_long_gone_is_upgraded_for_any_release():
    fixed = run("check", "--fix", "--mlir-version", "newer", "-", stdin="llvm.func @f(!llvm.ptr<f32, 1>)")
    assert fixed.stdout == "llvm.func @f(!llvm.ptr<1>)"


def test_sarif_says_whether_a_fix_is_safe():
    log = json.loads(run("check", "--output-format", "sarif", "-", stdin=WRONG_VOTE + GUESSES[0][0]).stdout)
    assert [one["fixes"][0]["properties"]["applicability"] for one in log["runs"][0]["results"]] == ["safe", "unsafe"]

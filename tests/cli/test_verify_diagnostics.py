import pytest

from support.command import FENCE, found, run

TEST = """\
func.func @f(%mask: i32, %pred: i1) {
  ABOVE
  %bits = nvvm.vote.sync ballot
    %mask, %pred -> i1 BESIDE
  BELOW
  return
}
"""
UNMET, VOTE = "mlir/unmet-expectation", "mlir/vote-result-type"


@pytest.mark.parametrize(
    ("place", "comment", "codes"),
    [
        ("ABOVE", "expected-error @below {{in upstream's words}}", []),
        ("ABOVE", "expected-error@+1 {{mlir/vote-result-type}}", []),
        ("ABOVE", "expected-error @below {{a}}\n// expected-note @below {{b}}", []),
        ("BESIDE", "expected-error-re {{a {{.*}} b}}", []),
        ("BELOW", "expected-error @above {{a}}", []),
        ("BELOW", "nothing", [VOTE]),
        ("BELOW", "expected-error @below {{a}}", [VOTE, UNMET]),
        ("ABOVE", "expected-error @-9 {{a}}", [UNMET, VOTE]),
        ("ABOVE", "expected-warning @below {{a}}", [UNMET, VOTE]),
        ("ABOVE", "expected-error @below {{mlir/syntax}}", [UNMET, VOTE]),
    ],
)
def test_expectations(place, comment, codes):
    text = TEST.replace(place, f"// {comment}").replace("ABOVE", "").replace("BESIDE", "").replace("BELOW", "")
    assert found("code", "--verify-diagnostics", "-", stdin=text) == codes
    assert run("check", "--verify-diagnostics", "-", stdin=text).status == bool(codes)


def test_what_mlir_accepts_fails_no_test_but_may_be_expected():
    flags = ("--verify-diagnostics", "--target", "sm_80", "-")
    assert found("severity", *flags, stdin=FENCE) == ["warning"]
    assert found("severity", *flags, stdin=FENCE.replace("<gpu>", "<gpu> // expected-error {{ptx/chip}}")) == []

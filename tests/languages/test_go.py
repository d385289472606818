import pytest
from support import annotated, as_bytes, gaps, holds, missing, toolchain_accepts


def test_exported_functions_are_reported():
    code = """
        package p

        // Heading.

        func Apart() {}

        /* Block documents. */
        func Block() {}

        //go:generate stringer
        func Directed() {}

        func (s *Set[K, V]) Épi() {}

        func (set[K]) Hidden() {}

        func lower() {}

        // Copyright returns the notice.
        func Copyright() {}
    """
    assert missing(".go", code) == ["Apart", "Directed", "Set.Épi"]


def test_gofmt_leaves_the_result_alone():
    before = """
        package p

        //go:noinline
        func A() {}
        func B() {}

        func C()    {}
        func Long() {}
    """
    after = """
        package p

        // Do it.
        //
        //go:noinline
        func A() {}

        // Do it.
        func B() {}

        // Do it.
        func C()    {}
        func Long() {}
    """
    assert annotated(".go", before) == as_bytes(after)
    assert list(holds(".go", before)) == ["Long"]
    assert toolchain_accepts(
        "p.go", annotated(".go", before, "A ``quotes'' +build Deprecated: " * 6)
    )


def test_a_lettered_list_is_no_licence():
    doc = "// F stops when\n// (b) it fails, or\n// (c) Close is called.\n"
    assert missing(".go", f"package p\n\n{doc}func F() {{}}\n") == []
    assert missing(".go", "package p\n\n// (c) Initech.\nfunc F() {}\n") == ["F"]


@pytest.mark.parametrize(
    "code",
    [
        "func A() { f(new(42), make([]int, 3), new([]byte), new(map[string]struct{})) }",
        'func A() { f(new([]int{1}), new([]byte("a")), new([]func()), new(*[2]int)) }',
        "func (s *S[K]) A[T ~[]K, U any](x T) T { return x }",
    ],
)
def test_valid_code_that_the_grammar_flags_loses_nothing(code):
    text = f"package p\n\n{code}\n\nfunc Z() {{}}\n"
    assert [gap.name for gap in gaps(".go", text)] == ["A", "Z"]
    assert annotated(".go", text).count(b"// Do it.") == 2

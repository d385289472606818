import pytest
from support import annotated, as_bytes, holds, missing

from codesum.languages.outline import outline_of


def test_public_api_is_reported():
    code = """
        <?php
        namespace App {
            if (true) { function a() { function no() {} } }
            $closure = function () {};
            $object = new class { public function no() {} };
            trait T { function b() {} PRIVATE function no() {} public function __call($n, $a) {} }
            enum E { case X; protected static function c() {} }
            class C {
                #[Pure, Override] public function no() {}
                #[Pure] /** Below the attribute. */ public function fine() {}
                /**Not a docblock*/ public function e() {}
                /** @phpstan-ignore-next-line */
                public function d() {}
            }
        }
    """
    assert missing(".php", code) == ["a", "T.b", "E.c", "C.e", "C.d"]
    assert list(holds(".php", code)) == ["d"]


def test_placement():
    before = """
        <p><?php function a() {} ?></p>
        <?php
        // phpcs:ignore Some.Rule
        #[Route(
            '/b',
        )]
        function b() {}
    """
    after = """
        <p><?php /** Has ?> * / Route. */ function a() {} ?></p>
        <?php
        /**
         * Has ?> * / Route.
         */
        // phpcs:ignore Some.Rule
        #[Route(
            '/b',
        )]
        function b() {}
    """
    assert annotated(".php", before, "Has ?> */ @Route") == as_bytes(after)


@pytest.mark.parametrize(
    "member",
    [
        "const STATIC = 1;",
        "use T {\n match as private m;\n }",
        "private function a() { (void) b(); exit(status: 1); }",
    ],
)
def test_valid_code_that_the_grammar_flags_loses_nothing(member):
    assert missing(".php", f"<?php class C {{\n{member}\nfunction z() {{}} }}".encode()) == ["C.z"]


def test_a_file_docblock_documents_no_function():
    found = outline_of(b"<?php\n/**\n * Helpers.\n * @package app\n */\n\nfunction a() {}", ".php")
    assert found.functions[0].doc is None


@pytest.mark.parametrize(
    "line", ["$a = <<<EOT\nEOT;", "// As <<<EOT", "// Stubs end in __HALT_COMPILER();"]
)
def test_a_mend_hides_no_function(line):
    code = f"<?php\n(void) f();\n{line}\nfunction a() {{}}\n$b = <<<EOT\nc\nEOT;\n"
    assert missing(".php", code) == ["a"]


@pytest.mark.parametrize("data", ["\nfunction data() {}", " ) data {"])
def test_what_follows_a_halt_is_data(data):
    code = f"<?php\nfunction a() {{}}\nrequire 'phar://b'; __HALT_COMPILER();{data}"
    assert missing(".php", code) == ["a"]

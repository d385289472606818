import pytest
from support import annotated, as_bytes, holds, missing, toolchain_accepts


def test_public_api_is_reported():
    code = """
        public class Kiln {
            public Kiln() { new Thread() { public void run() {} }; }
            protected void warm() { class Local { public void no() {} } }
            void internal() {}
            private void secret() {}
            @java.lang.Override public int hashCode() { return 0; }
            private interface Hidden { void no(); }
            public interface Door { void open(); private void oil() {} }
            public record Heat(int degrees) { public Heat {} }
            public enum Fuel { GAS { public void no() {} }; Fuel() {} public void burn() {} }
        }
    """
    expected = "Kiln.Kiln Kiln.warm Kiln.Door.open Kiln.Heat.Heat Kiln.Fuel.burn"
    assert missing(".java", code) == expected.split()


def test_what_counts_as_javadoc():
    code = """
        public class A {
            /** Yes. */

            // aside
            @Deprecated public void apart() {}
            /// Markdown.
            public void markdown() {}
            @Deprecated
            /// Markdown.
            public void markdownBelow() {}
            @Deprecated /** Misplaced. */ public void late() {}
            /**/ public void empty() {}
            /* Plain. */ public void plain() {}
            /** Of the field. */ int field;
            public void next() {}
            /** */
            public void blank() {}
        }
    """
    assert missing(".java", code) == ["A.empty", "A.plain", "A.next", "A.blank"]
    assert list(holds(".java", code)) == ["blank"]


def test_placement():
    before = """
        public class A { public void a() {}
            //noinspection unused
            @Deprecated
            public void b() {}
        }
    """
    after = """
        public class A { /** Do it. */ public void a() {}
            /**
             * Do it.
             */
            //noinspection unused
            @Deprecated
            public void b() {}
        }
    """
    assert annotated(".java", before) == as_bytes(after)


def test_text_stays_text():
    summary = r"@deprecated Reads C:\users */ if a < b && `size()` é {@link X}"
    result = annotated(".java", "public class A {\n    public void a() {}\n}\n", summary)
    assert result.isascii()
    assert (
        b"&#64;deprecated Reads C:&#92;users *&#47; if a &lt; b &amp;&amp; {@code size()}" in result
    )
    assert toolchain_accepts("A.java", result)


def test_valid_code_that_the_grammar_flags_loses_nothing():
    code = "public class A { public void a(String @NonNull ... all) {}\n public void z() {} }"
    code = code.replace("{}", "{ int b = 0b1000__0000; }")
    assert missing(".java", code) == ["A.a", "A.z"]


@pytest.mark.parametrize(
    "body",
    [
        "if (s == null) throw new E();\n// Delegate.\nthis(s, 1);",
        "switch (s) { case S.X _, S.Y<?> _ -> f(); case X(_), Y(_) when ok -> g(); }",
        "if (s instanceof P(S.X(var a), S.X(var b))) f(S.X.of(a), new S.X(b));",
    ],
)
def test_java_25_loses_nothing(body):
    code = f"public class A {{\npublic A(S s) {{\n{body}\n}}\npublic void z() {{}} }}"
    assert missing(".java", code) == ["A.A", "A.z"]
    assert annotated(".java", code).count(b"Do it.") == 2

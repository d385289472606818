import pytest
from support import annotated, as_bytes, gaps, holds, missing, toolchain_accepts


def test_visibility():
    code = """
        def top; end
        module M
          class K
            def initialize; end
            def a; end
            def later; end
            def also; end
            private :later, "also"
            def self.gone; end
            private_class_method :gone
            protected def guarded; end
            private attr_reader :x
            def b=(v); end
            def quiet # :nodoc:
            end
            private
            def no; end
            def self.c; end
            def back; end
            public :back
            class << self
              def d; end
              private
              def no; end
            end
            class Inner
              def e; end
            end
          end
          class Hidden # :nodoc:
            def no; end
          end
          Point = Struct.new(:x) do
            def f; end
          end
        end
    """
    expected = "top M.K.a M.K.b= M.K.c M.K.back M.K.d M.K.Inner.e M.Point.f"
    assert missing(".rb", code) == expected.split()


def test_placement():
    before = """
        #!/usr/bin/env ruby
        # frozen_string_literal: true
        def a; end
        class K
          # First in the body.
          def done; end
          # rubocop:disable Lint/Void
          sig { void }
          public def b; end
          TEXT = <<~X
            # Not a comment.
          X
          def c = 1; def d = 2
        end
    """
    after = """
        #!/usr/bin/env ruby
        # frozen_string_literal: true

        # Do it.
        def a; end
        class K
          # First in the body.
          def done; end
          # Do it.
          # rubocop:disable Lint/Void
          sig { void }
          public def b; end
          TEXT = <<~X
            # Not a comment.
          X
          # Do it.
          def c = 1; def d = 2
        end
    """
    assert annotated(".rb", before) == as_bytes(after)
    assert list(holds(".rb", before)) == ["d"]


@pytest.mark.parametrize(
    "summary", ["Sets the encoding: none", "Uses coding = x", ":nodoc: it", "rubocop:disable All"]
)
def test_text_is_never_a_directive(summary):
    result = annotated(".rb", "def a; end\n", summary)
    assert result.startswith(b"# ")
    assert not {*b":="} & set(result)
    assert toolchain_accepts("a.rb", result)


@pytest.mark.parametrize(
    "code",
    [
        "def _a(&)\n  b(1,\n &\n )\nend",
        "def _a = { defined?: 1 }",
        "def _a = [:$:, :$', :b]",
        "def _a\n  b \\\n    && c\n    && /:$/\nend",
        "def _a = raise NotImplementedError",
        "def _a = b&.-(1)",
        "def _a = p 1",
        "def _a = 1 if b",
        "def _a(n) = n /2",
        "def _a = @n /2\nb&.-(1)",
        "def _a(b) = @all <<b\nb&.-(1)",
        "def _a = b &&c\nb&.-(1)",
        "def _a =\n  raise E, 'no'",
        "def _a = b&.c 2",
        "def _a = b(<<~C, defined?: 1)\nC\n",
        "def _a(b) = raise Error,\r\n  'no'",
        "def _a\n  c(b\n    && d\n    || e)\nend",
        "def _a\n  return if b\n    or c\nend",
    ],
)
def test_valid_code_that_the_grammar_flags_loses_nothing(code):
    assert missing(".rb", f"{code}\ndef z; end\n".encode()) == ["_a", "z"]


@pytest.mark.parametrize(
    "head", ["def a = ", "def self.a(b) = ", "public def a = ", "def a(b = f()) =\n  "]
)
@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("puts <<~RUBY", "RUBY"),
        ("p <<-RUBY3", "RUBY3"),
        ("File.write b, <<~eos", "eos"),
        ("@out.puts <<'RUBY'", "RUBY"),
        ("open(b).write <<~RUBY", "RUBY"),
        ('puts "', '#"'),
    ],
)
def test_code_in_an_endless_methods_string_is_text(head, opening, closing):
    call = f"{opening}\n  def inner(c)\n    c\n  end\n{closing}"
    code = f"def z; end\n{head}{call}"
    assert [gap.name for gap in gaps(".rb", code)] == ["z", "a"]
    assert gaps(".rb", code)[1].code.startswith(head + opening)
    assert call.encode() in annotated(".rb", code)


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("puts <<~T\nT ", "T"),
        ("puts <<~T\n#{1}T", "  T"),
        ("puts <<~T\n\\tT", "T"),
        ("puts <<~T\na \\\nT", "T"),
        ("puts <<T\n  T", "T"),
        ("puts <<~T, <<~T\nT", "T"),
        ("puts <<''", ""),
    ],
)
def test_a_heredoc_ends_only_where_ruby_ends_it(opening, closing):
    code = f"b # <<Z\ndef a; end\nZ\n{opening}\ndef inner(c)\n  c\nend\n{closing}\ndef z; end\n"
    assert toolchain_accepts("a.rb", code.encode())
    assert missing(".rb", code.encode()) == ["a", "z"]

import pytest
from support import annotated, as_bytes, missing


def test_top_level_functions_however_bound():
    code = """
        function a() { function no() {} }
        export const b = async () => {}, n = 1, c = (function* () {});
        exports.d = function () {};
        module.exports = { e() {}, f: () => {}, a };
        Cart.prototype.g = function () {};
        Cart.prototype = { h: function () {} };
        export default () => {};
        const list = rows.map(() => 1), config = { no() {} };
        function _no() {}
        (function () { function no() {} })();
        window.onload = () => {};
    """
    assert missing(".js", code) == ["a", "b", "c", "d", "e", "f", "Cart.g", "Cart.h", "default"]


@pytest.mark.parametrize("suffix", [".js", ".ts"])
def test_class_members(suffix):
    code = """
        export class K {
          constructor() {}
          get a() {}
          set a(v) {}
          set(key) {}
          b = () => {};
          /** Of the field. */
          n = 1;
          static *c() {}
          #no() {}
          /** Above. */ @bound above() {}
          @bound /** Below. */ below() {}
          @bound
          d() {}
        }
    """
    assert missing(suffix, code) == ["K.a", "K.set", "K.b", "K.c", "K.d"]
    assert b"   */\n  @bound\n  d()" in annotated(suffix, code)


def test_typescript():
    code = """
        export function over(a: string): void;
        export function over(a: number): void;
        export function over(a: any) {}
        /** Documented once. */
        function done(a: string): void;
        function done(a: any) {}
        declare function ambient(): void;
        interface I { no(): void }
        export abstract class K { abstract a(): void; private no() {} protected b() {} }
        export namespace N { export const c = (<T>(x: T) => <T>x) as F; }
    """
    assert missing(".ts", code) == ["over", "K.a", "K.b", "N.c"]
    assert annotated(".ts", code).startswith(
        b"/**\n * Do it.\n */\nexport function over(a: string)"
    )


def test_placement_among_headers_and_directives():
    before = """
        #!/usr/bin/env node
        /** @license MIT */
        // eslint-disable-next-line no-undef
        function a() {}
        /** @typedef {number} Cents */
        // @ts-expect-error
        // not typed yet
        const b = () => 1,
          c = () => 2;
        /* @__NO_SIDE_EFFECTS__ */ function d() {}
    """
    after = """
        #!/usr/bin/env node
        /** @license MIT */
        /**
         * Do it.
         */
        // eslint-disable-next-line no-undef
        function a() {}
        /** @typedef {number} Cents */
        /**
         * Do it.
         */
        // @ts-expect-error
        // not typed yet
        const b = () => 1,
          /**
           * Do it.
           */
          c = () => 2;
        /**
         * Do it.
         */
        /* @__NO_SIDE_EFFECTS__ */ function d() {}
    """
    assert annotated(".js", before) == as_bytes(after)


def test_text_stays_text():
    result = annotated(".js", "function a() {}\n", "Globs **/*.js as@internal {@link x} #__PURE__")
    assert result.splitlines()[1] == rb" * Globs **\/*.js asinternal {link x} __PURE__."


@pytest.mark.parametrize(
    ("suffix", "code"),
    [
        (".ts", "export type * from './x';"),
        (".ts", "interface Sink<in T, in out U> {}"),
        (".jsx", "const x = <track default />;"),
        (".js", "const x: ?number = f((y: string) => 1);"),
        (".ts", "let as = 1;"),
        (".ts", "interface A {\n  (a: 1): B<C>\n  <\n    // Of `d`.\n    D,\n  >(d: D): B\n}"),
        (".tsx", 'const x = <a href="?a=1&b">\n  <em>({n})</em>\n</a>;'),
        (".ts", "const b = { c: using && d };\n{ using e = f(); }"),
        (".ts", "interface Box<\n  // Covariant.\n  out T extends U,\n> {}"),
        (".ts", "type A = `\\\\${B}`;\nconst c = String.raw`C:\\users`;"),
        (".tsx", "const X = styled.div<{ on: (a: B<C>) => void }>`color: red`;"),
        (".ts", "const rows = await sql<User[]>`select 1`, text = `a<b>`;"),
        (".ts", "interface P {\n  id: string\n  in_stock: boolean\n  in?: string\n}"),
        (".ts", "interface A {\n  <T>(a: T): void\n  <T, U extends V<T>>(a: T, b: U): void\n}"),
        (".ts", "for (let i = 0; i < unique.length; i++) {}\nconst k: unique symbol = s;"),
        (".ts", "type A = [symbol: string, number?: number];"),
        (".ts", "import defer * as b from './b';\nimport source from './c';"),
        (".mjs", "import source b from './b.wasm';\nawait import.source('./c.wasm');"),
        (".ts", "abstract class B extends A { protected abstract override readonly d: D; }"),
        (".jsx", 'const x = <label class="a" for="b">Q & A (R&D)</label>;'),
        (".tsx", 'const x = <a href="?a=1&b">Tom & Jerry {n}</a>;'),
    ],
)
def test_valid_code_that_the_grammar_flags_loses_nothing(suffix, code):
    text = f"function a() {{}}\n{code}\nfunction z() {{}}\n"
    assert missing(suffix, text) == ["a", "z"]
    assert code.encode() in annotated(suffix, text)


def test_wrapped_components_are_functions():
    code = """
        export const A = memo(function A() { return <a />; });
        const B = React.memo(forwardRef((props, ref) => <b />));
        const no = memo(A), none = useMemo(() => 1);
        export default observer(function C() {});
    """
    assert missing(".jsx", code) == ["A", "B", "C"]
    assert b" */\nexport default observer(" in annotated(".jsx", code)


@pytest.mark.parametrize("suffix", [".ts", ".js"])
@pytest.mark.parametrize("modifiers", ["accessor", "static accessor"])
def test_a_doc_goes_above_an_accessors_modifiers(suffix, modifiers):
    code = f"class A {{\n  static accessor n = 1;\n  {modifiers} add = (a) => a;\n}}\n"
    assert f"   */\n  {modifiers} add".encode() in annotated(suffix, code)

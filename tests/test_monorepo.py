import pytest
from support import parsed

GAP = "def {}(): pass\n"


@pytest.fixture
def monorepo(repo):
    repo.commit({"codesum.toml": 'exclude = ["old/", "retired"]\n'})
    return repo.write(
        {
            "top.py": GAP.format("top"),
            "libs/api/pyproject.toml": '[tool.codesum]\nexclude=["/made"]\nexempt-names=["main"]',
            "libs/api/a.py": GAP.format("serve") + GAP.format("main") + GAP.format("_hidden"),
            "libs/api/made/m.py": GAP.format("made"),
            "libs/api/old/o.py": GAP.format("old"),
            "libs/api/inner/codesum.toml": "include-private = true\n",
            "libs/api/inner/i.py": GAP.format("_inner") + GAP.format("main"),
            "libs/plain/pyproject.toml": "[project]\n",
            "libs/plain/p.py": GAP.format("plain"),
            "libs/retired/codesum.toml": "not read",
            "libs/retired/r.py": GAP.format("retired"),
        }
    )


@pytest.mark.parametrize("asked", [[], ["--staged"], ["--since", "HEAD"], [".", "libs"]])
def test_each_file_is_judged_by_its_nearest_settings_and_by_exclusions_above(monorepo, asked):
    monorepo.git("add", "-A")
    assert monorepo.missing(*asked) == ["serve", "_inner", "main", "plain", "top"]


def test_options_reach_every_package(monorepo):
    found = monorepo.missing(
        "--include-private", "--exclude", "libs/api/inner", "--exclude", "/a.py"
    )
    assert found == ["serve", "_hidden", "plain", "top"]
    assert "made" in monorepo.missing("--exclude", "!made")


def test_a_package_with_nothing_to_retrieve_does_not_stop_the_others(repo):
    known = 'def half(x):\n    """Return half of it."""\n'
    repo.write({"a/codesum.toml": "", "b/codesum.toml": ""})
    repo.write({"a/a.py": GAP.format("a"), "b/b.py": known + GAP.format("b")})
    log = repo.run("annotate", "--model", "retrieve", "--min-confidence", "0", code=2).stderr
    assert log.startswith("a: retrieve starts from a documented function")
    assert repo.missing() == ["a"]


def test_a_package_that_is_also_named_is_counted_once(monorepo):
    report = monorepo.report(".", "libs/api/a.py", "libs/api/inner")
    assert report["functions"] == len(report["missing"]) == 5


def test_annotate_leaves_what_a_package_excludes(monorepo):
    before = monorepo.snapshot()
    monorepo.run("annotate", "--min-confidence", "0")
    changed = {name for name, content in monorepo.snapshot().items() if content != before[name]}
    assert changed == {"top.py", "libs/api/a.py", "libs/api/inner/i.py", "libs/plain/p.py"}


def test_a_shortfall_names_its_package(repo):
    repo.write({"a.py": 'def a(): "Do."\n', "b/codesum.toml": "", "b/b.py": GAP.format("b")})
    result = repo.run("check", "--fail-under", "40", code=1)
    assert "Coverage of 0.0% in b/ is under 40%." in result.stdout + result.stderr


def test_mine_reads_packages_as_part_of_their_repository(repo):
    code = 'def {0}(x):\n    """Return the {0} of a number."""\n    return x\n'
    repo.write({"a.py": code.format("half"), "b/b.py": code.format("root")})
    repo.write({"b/codesum.toml": 'exclude = ["c.py"]', "b/c.py": code.format("square")})
    repo.run("mine", ".", "-o", "pairs.jsonl")
    assert [row["path"] for row in parsed(repo.read("pairs.jsonl"))] == ["a.py", "b/b.py"]

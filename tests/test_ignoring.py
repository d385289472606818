import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from codesum.repository.project import projects_of

FOLDERS = ["", "a/", "a/a/", "a/b/", "a/b/a/", "b/"]
FILES = [folder + name for folder in FOLDERS for name in ("a.py", "b.go")]
PATTERN = st.tuples(
    st.sampled_from(["", "", "!"]),
    st.sampled_from(["", "", "/"]),
    st.lists(
        st.sampled_from(["a", "b", "*", "**", "*.py", "a*", "b.go"]), min_size=1, max_size=3
    ).map("/".join),
    st.sampled_from(["", "", "/"]),
).map("".join)
PATTERNS = st.lists(PATTERN, max_size=4).map("\n".join)


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(top=PATTERNS, inner=PATTERNS)
def test_the_files_read_are_those_that_git_would_add(repo, top, inner):
    repo.write(dict.fromkeys(FILES, "") | {".gitignore": top, "a/.gitignore": inner})
    theirs = repo.git("ls-files", "--others", "--exclude-standard", text=True).stdout.split()
    (project,) = projects_of([repo.path])
    ours = {path.relative_to(repo.path).as_posix() for path in project.files()}
    assert ours == set(theirs).intersection(FILES)


@pytest.mark.parametrize("pattern", ["[a-Z]*.log", r"[\w-.]*.log", "odd\\", "!"])
def test_a_malformed_pattern_is_passed_over_in_gitignore_and_named_in_an_option(repo, pattern):
    repo.write({".gitignore": f"{pattern}\n*\n!*/\n!*.py\n", "src/a.py": "def a(): pass\n"})
    assert repo.missing() == ["a"]
    assert "bad exclude pattern" in repo.run("check", "--exclude", pattern, code=2).stderr


def test_an_exclude_can_spare_a_file_and_covers_a_named_subfolder(repo):
    repo.write({f"app/{name}.py": f"def {name[-1]}(): pass\n" for name in ("a", "b", "deep/c")})
    assert repo.missing("--exclude", "app/**", "--exclude", "!app/a.py") == ["a"]
    assert repo.missing("app/deep", "--exclude", "app/", code=0) == []

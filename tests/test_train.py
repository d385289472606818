import json
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch
import toy
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file
from support import CODESUM, ROOT, jsonl, parsed

from codesum.languages.base import Function
from codesum.retrieval.prototypes import Pair
from codesum.summarizers.folder import CALIBRATION, CRITIC, Design
from codesum.tables import overlay, read_toml
from codesum.training.corpus import Corpus
from codesum.training.editsum_course import partners
from codesum.training.esale_course import EsaleCourse
from codesum.training.loop import Loop
from codesum.training.recipe import Recipe, Schedule, build_recipe
from codesum.training.rows import pair_of
from codesum.training.run import train

EDITSUM = {"arch": "editsum", "embedding-size": 32, "hidden-size": 64}
STEPS = {"epochs": 0, "learning-rate": 0.005, "batch-size": 16, "patience": 0}
TRAIN = ("train", "rows.jsonl", "--config", "recipe.toml", "-o")


def prepare(folder, model, training):
    return folder.write(
        {"rows.jsonl": jsonl(toy.rows()), "recipe.toml": toy.recipe(model, STEPS | training)}
    )


def share_learned(folder, rows, *options):
    output = folder.run("summarize", "-", "--model", "m", *options, input=jsonl(rows).decode())
    pairs = zip(rows, parsed(output.stdout), strict=True)
    return sum(row["docstring"] == written["summary"] for row, written in pairs) / len(rows)


@pytest.mark.parametrize(
    ("kind", "shape", "rate", "steps"),
    [
        ("llama", {}, 0.005, 300),
        ("llama", {"prompt-layers": 1}, 0.005, 300),
        ("roberta", {}, 0.003, 500),
        ("roberta", {"decoder": "fresh"}, 0.001, 600),
    ],
)
def test_esale_learns_a_tiny_corpus(folder, kind, shape, rate, steps):
    toy.tiny_backbone(folder.path / "backbone", kind)
    model = {"lora-rank": 0, "summary-tokens": 8, **shape}
    prepare(folder, model, {"max-steps": steps, "learning-rate": rate, "prototype-share": 0.1})
    table = folder.run(*TRAIN, "m", "--backbone", "backbone").stdout
    before, after = next(line for line in table.splitlines() if "ROUGE-L" in line).split()[1:]
    assert float(before) < 30 < 70 < float(after)
    assert share_learned(folder, toy.rows()) > 0.8


@pytest.mark.parametrize("shared_words", [False, True])
def test_editsum_learns_a_tiny_corpus_and_carries_its_index(folder, shared_words):
    rows = toy.rows(distinct=True)
    prepare(folder, EDITSUM | {"shared-words": shared_words}, {"max-steps": 700, "dropout": 0})
    folder.write({"rows.jsonl": jsonl(rows)}).run(*TRAIN, "m")
    assert share_learned(folder, rows) > 0.8
    # Only `get` is indexed, so any other function's prototype has to be edited.
    folder.write({"few.jsonl": jsonl(rows[:40])}).run("index", "few.jsonl", "-o", "few")
    assert share_learned(folder, rows[40:], "--index", "few") > 0.8


def test_editsum_pairs_are_alike_but_not_too_alike():
    summaries = ["open the big file", "open the big file", "open the small file", "sum two numbers"]
    assert partners(summaries) == [[2], [2], [0, 1], []]


def test_only_a_fresh_esale_learns_the_three_tasks_and_docs_without_prototypes(tmp_path):
    (tmp_path / "fresh.toml").write_text(toy.recipe({"lora-rank": 8}, {}))
    continued, fresh = (
        build_recipe(config, None, None, None).schedule
        for config in (None, tmp_path / "fresh.toml")
    )
    assert (continued.tasks, continued.prototype_share) == ((), 1)
    assert (len(fresh.tasks), fresh.prototype_share) == (3, 0.7)


@pytest.mark.parametrize("arch", ["esale", "editsum"])
def test_a_repository_continues_the_shipped_model(folder, arch):
    for number, row in enumerate(toy.rows()[::4]):
        code = row["code"].replace(":\n", f':\n    """{row["docstring"]}"""\n')
        folder.write({f"repo/f{number}.py": code})
    log = folder.run("train", "repo", "--arch", arch, "--max-minutes", "0.05", "-o", "m").stderr
    assert "split by file" in log
    folder.write({"new/a.py": "def close_file(file):\n    file.close()\n"})
    folder.run("annotate", "new", "--model", "m", "--min-confidence", "0")
    folder.run("check", "new")
    assert all((folder.path / "m" / n).exists() == (arch == "esale") for n in (CRITIC, CALIBRATION))
    assert "--overwrite" in folder.run("train", "repo", "-o", "m", code=2).stderr


@pytest.mark.parametrize("name", ["a.py", "model.json"])
def test_overwrite_spares_a_folder_that_is_not_a_model(folder, name):
    before = prepare(folder, EDITSUM, {}).write({f"m/{name}": "{}", "m/index/a.py": ""}).snapshot()
    assert "holds no model" in folder.run(*TRAIN, "m", "--overwrite", code=2).stderr
    assert folder.snapshot() == before


def test_a_model_outlives_an_interrupted_start_in_its_own_folder(folder, monkeypatch):
    log = prepare(folder, EDITSUM, {"max-steps": 2}).run(*TRAIN, "editsum").stderr
    assert "--model ./editsum" in log
    before = prepare(folder, EDITSUM, {"max-steps": 2, "start": "./editsum"}).snapshot()
    monkeypatch.chdir(folder.path)
    monkeypatch.setattr(Loop, "validation_loss", Mock(side_effect=KeyboardInterrupt))
    recipe = build_recipe(Path("recipe.toml"), None, None, None)
    with pytest.raises(KeyboardInterrupt):
        train([Path("rows.jsonl")], Path("editsum"), recipe, None, "cpu")
    assert before.items() <= folder.snapshot().items()


@given(
    st.lists(
        st.tuples(st.sampled_from(["go", "ruby"]), st.integers(10, 90)), min_size=1, max_size=12
    )
)
def test_about_a_tenth_is_held_out_and_never_a_language(repositories):
    pairs = [
        Pair(Function(language, "f", ""), "Do it.", f"r{number}", f"f{row // 7}")
        for number, (language, size) in enumerate(repositories)
        for row in range(size)
    ]
    with tempfile.TemporaryFile() as spool:
        corpus = Corpus(pairs, spool)
    assert sorted(corpus.train + corpus.valid) == list(range(len(pairs)))
    assert 0.05 <= len(corpus.valid) / len(pairs) <= 0.2
    assert {pairs[n].function.language for n in corpus.train} == {r[0] for r in repositories}


@pytest.mark.parametrize("decoder", ["shared", "fresh"])
def test_roberta_base(folder, decoder):
    training = {"max-steps": 6, "batch-size": 4, "validations": 1, "validation-rows": 4}
    model = {"decoder": decoder, "summary-tokens": 8, "lora-rank": 4}
    prepare(folder, model, training | {"learning-rate": 2e-4})
    table = folder.run(*TRAIN, "m", "--backbone", "FacebookAI/roberta-base").stdout
    before, after = next(line for line in table.splitlines() if "loss" in line).split()[-2:]
    assert float(after) < float(before)
    row = jsonl(toy.rows()[:1]).decode()
    assert len(parsed(folder.run("summarize", "-", "--model", "m", input=row).stdout)) == 1


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_resumed_run_ends_where_an_unbroken_one_does(folder, stop):
    prepare(folder, EDITSUM, {"max-steps": 200}).run(*TRAIN, "whole")
    command = [*CODESUM, *TRAIN, "m"]
    with subprocess.Popen(command, cwd=folder.path, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("step 40"))
        process.send_signal(stop)
        process.stderr.read()
    assert process.returncode in (130, -signal.SIGKILL)
    folder.write({"other.jsonl": jsonl(toy.rows()[1:])})
    assert "began with" in folder.run("train", "other.jsonl", "-o", "m", "--resume", code=2).stderr
    folder.write({"other.toml": toy.recipe(EDITSUM, {"max-steps": 5})})
    assert (
        "keeps the recipe"
        in folder.run(*TRAIN, "m", "--resume", "--config", "other.toml", code=2).stderr
    )
    if stop == signal.SIGINT:
        hurried = folder.run(*TRAIN, "m", "--resume", "--max-minutes", "0.001", code=2)
        assert "counts the whole run" in hurried.stderr
    log = folder.run(*TRAIN, "m", "--resume").stderr
    assert stop == signal.SIGKILL or "resuming at step 0." not in log
    whole, resumed = (
        load_file(folder.path / name / "weights.safetensors") for name in ("whole", "m")
    )
    assert all((whole[name] == resumed[name]).all() for name in whole)


def test_early_stopping(folder):
    prepare(folder, EDITSUM, {"max-steps": 50, "learning-rate": 0, "patience": 2})
    log = folder.run(*TRAIN, "m").stderr
    assert "Stopping early" in log
    assert "step 15" not in log


def test_two_processes(folder):
    toy.tiny_backbone(folder.path / "backbone", "llama")
    model = {"backbone": "backbone", "lora-rank": 0}
    prepare(folder, model, {"max-steps": 300, "batch-size": 8, "prototype-share": 0.2})
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    local = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    # One process takes each batch in parts, as it would if its examples were longer.
    script = """
        import os
        from codesum.cli.main import main
        from codesum.training import esale_course
        esale_course._CPU_TOKENS = 200 if os.environ["RANK"] == "0" else 10_000
        main()
    """
    folder.write({"launch.py": script})
    command = [*launch, *local, "launch.py", *TRAIN, "m"]
    result = subprocess.run(command, cwd=folder.path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("ROUGE-L") == 1
    assert share_learned(folder, toy.rows()) > 0.8


def test_a_batch_in_parts_has_the_gradient_of_the_whole(tmp_path, monkeypatch):
    backbone = toy.tiny_backbone(tmp_path / "backbone", "llama")
    recipe = Recipe(Design(backbone=str(backbone), lora_rank=0), Schedule(tasks=()))
    rows = [row | {"docstring": row["docstring"] * (1 + n % 3)} for n, row in enumerate(toy.rows())]

    def gradient(tokens):
        monkeypatch.setattr("codesum.training.esale_course._CPU_TOKENS", tokens)
        course.network.zero_grad()
        parts = course.parts(0, 0, 0.0)
        sum(share * course.objective(*arguments) for arguments, share in parts).backward()
        return len(parts), torch.cat([p.grad.flatten() for p in course.network.parameters()])

    with (tmp_path / "spool").open("w+b") as spool:
        course = EsaleCourse(recipe, Corpus(map(pair_of, rows), spool), torch.float32, 1)
        (one, whole), (several, summed) = gradient(10_000), gradient(200)
    assert one == 1 < several
    torch.testing.assert_close(summed, whole)


def test_a_model_folder_runs_no_code(folder):
    backbone = toy.tiny_backbone(folder.path / "backbone", "llama")
    config = {
        "model_type": "own",
        "auto_map": {"AutoConfig": "own.C", "AutoModelForCausalLM": "own.M"},
    }
    folder.write(
        {
            "backbone/config.json": json.dumps(config),
            "backbone/own.py": f"open({str(folder.path / 'ran')!r}, 'w')",
            "m/model.json": json.dumps({"format": 1, "backbone": str(backbone)}),
        }
    )
    row = jsonl(toy.rows()[:1]).decode()
    assert "cannot use" in folder.run("summarize", "-", "--model", "m", input=row, code=2).stderr
    assert not (folder.path / "ran").exists()


@pytest.mark.parametrize(
    "path", sorted((ROOT / "train").glob("*.toml")), ids=lambda path: path.name
)
def test_recipes_use_only_known_keys(path):
    table = read_toml(path)
    assert overlay(Design(), table["model"], path).arch in path.name
    assert overlay(Schedule(), table["training"], path) != Schedule()

import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import save
from support import jsonl, parsed

from codesum.summarizers.base import Generated, Turn
from codesum.summarizers.critic import Critic
from codesum.summarizers.folder import CALIBRATION, CRITIC, shipped

ROW = jsonl([{"language": "go", "code": "func (s *Stack) Len() int { return len(s.items) }"}])
NARROW = {"weight": np.ones((2, 3)), "bias": np.ones(2), "output": np.ones(2)}


def test_each_form_of_a_sentence_is_doubted_for_its_own_tokens():
    tokens = ["Close", " it", " and", " pay", "."]
    # A turn holds the state at the token before its own; the first is the prompt's.
    turns = [Turn(-0.1, [4] * (n == 2), state=np.array([n - 1])) for n in range(6)]
    seen = []

    def doubt(states):
        seen.append("".join(tokens[number] for (number,) in states))
        return len(seen) - 1

    draft = Generated([0, 1, 2, 3, 4], -0.6, True, turns=turns).draft(
        lambda ids: "".join(tokens[n] for n in ids), doubt
    )
    (short,) = draft.shorter
    assert (seen[draft.doubt], seen[short.doubt]) == ("Close it and pay.", "Close it")


def test_the_worst_token_decides():
    critic = Critic(np.eye(2), np.zeros(2), np.array([1.0, -1.0]))
    bad, good = np.array([9.0, 0]), np.array([0, 9.0])
    assert critic.doubt([good] * 20) < 0
    assert critic.doubt([*[good] * 20, bad]) == pytest.approx(9, abs=0.01)


def test_a_folder_without_a_critic_writes_the_same_with_the_shared_calibration(folder):
    shutil.copytree(shipped("esale"), folder.path / "m")
    folder.write({"rows.jsonl": ROW})
    (judged,) = parsed(folder.run("summarize", "rows.jsonl", "--model", "m").stdout)
    for name in (CRITIC, CALIBRATION):
        (folder.path / "m" / name).unlink()
    (plain,) = parsed(folder.run("summarize", "rows.jsonl", "--model", "m").stdout)
    assert plain["summary"] == judged["summary"]
    assert 0.9 < plain["confidence"] != judged["confidence"] > 0.9


def test_the_shipped_model_writes_what_a_trained_one_doubts(folder):
    shutil.copytree(shipped("esale"), folder.path / "m")
    unsure = {"bias": -9, "weights": {}, "threshold": 0.91}
    code = "class Box {\n    public void setWidth(int width) { this.width = width; }\n}\n"
    table = json.dumps({"esale": unsure, "descriptions": unsure})
    folder.write({"Box.java": code, f"m/{CALIBRATION}": table, "rows.jsonl": ROW})
    usual, trained = (
        folder.run("annotate", "--diff", "--style", "full", "--model", model).stdout
        for model in ("esale", "m")
    )
    assert "@param width the" in trained
    assert trained == usual
    (own,) = parsed(folder.run("summarize", "rows.jsonl", "--model", "m").stdout)
    assert own["confidence"] == 0


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (CRITIC, b"cut short"),
        (CRITIC, save(NARROW)),
        (CRITIC, save({"weight": np.ones(1)})),
        (CALIBRATION, b"{"),
        (CALIBRATION, b"[]"),
        (CALIBRATION, b'{"esale": {"bias": 1, "weights": {"unknown": 1}}}'),
    ],
    ids=range(6),
)
def test_a_damaged_file_is_named(folder, name, content):
    shutil.copytree(shipped("esale"), folder.path / "m")
    folder.write({"rows.jsonl": ROW, f"m/{name}": content})
    log = folder.run("summarize", "rows.jsonl", "--model", "m", code=2).stderr
    assert f"{name}: damaged" in log

"""No task can see its own answer, and each can see what it needs."""

from random import Random

import pytest
import torch
from toy import tiny_backbone

from codesum.summarizers.esale_network import EsaleNetwork
from codesum.summarizers.folder import Design
from codesum.summarizers.prompt import Prompt
from codesum.training.esale_tasks import EsaleObjective, Example, lay_out
from codesum.training.recipe import TASKS

CODE, PROTOTYPE, SUMMARY, END, MASK = [10, 11, 12, 13], [20, 21], list(range(30, 43)), 5, 3
START = len(CODE) + len(PROTOTYPE)


@pytest.fixture(scope="module", params=[("llama", 0), ("llama", 1), ("roberta", 0)], ids=str)
def network(request, tmp_path_factory):
    kind, prompt_layers = request.param
    backbone = tiny_backbone(tmp_path_factory.mktemp("backbone"), kind)
    design = Design(lora_rank=0, summary_tokens=6, prompt_layers=prompt_layers)
    network = EsaleNetwork(design, backbone, torch.float32).eval()
    if network.shortcut:
        # Untrained, a shortcut past one layer is exact, and would hide a token that skips it.
        torch.nn.init.normal_(network.shortcut.weight, std=0.1)
    return network


def run(network, code=CODE, prototype=PROTOTYPE, summary=SUMMARY, others=()):
    example = Example(Prompt((*code, *prototype), len(code)), [*summary, END], 7)
    batch = lay_out([example, *others], TASKS, MASK, network.bidirectional, Random(0))
    with torch.no_grad():
        hidden = network.encode(batch.ids, batch.positions, batch.mask, batch.writing)[0]
    labels = {"awp": batch.actions, "ulm": batch.next_words, "mlm": batch.masked_words}
    return {task: (hidden[rows[0] >= 0], rows[0][rows[0] >= 0]) for task, rows in labels.items()}


def changed(tokens, position):
    return [99 if index == position else token for index, token in enumerate(tokens)]


def moved(before, after, task):
    return ((before[task][0] - after[task][0]).abs().amax(1) > 1e-6).tolist()


def test_labels(network):
    tasks = run(network)
    assert tasks["awp"][1].tolist() == [7]
    assert tasks["ulm"][1].tolist() == [*SUMMARY, END]
    assert len(tasks["mlm"][1]) == round(0.15 * len(SUMMARY))


@pytest.mark.parametrize("position", range(len(SUMMARY)))
def test_a_summary_word_reaches_only_those_that_may_read_it(network, position):
    before, after = run(network), run(network, summary=changed(SUMMARY, position))
    assert moved(before, after, "awp") == [False]
    assert moved(before, after, "ulm") == [i > position for i in range(len(SUMMARY) + 1)]
    is_masked = SUMMARY[position] in before["mlm"][1]
    assert moved(before, after, "mlm") == [not is_masked] * 2


def test_every_task_reads_the_code_but_the_action_word_reads_nothing_else(network):
    before = run(network)
    assert all(all(moved(before, run(network, code=changed(CODE, 1)), task)) for task in TASKS)
    after = run(network, prototype=changed(PROTOTYPE, 0))
    assert [any(moved(before, after, task)) for task in TASKS] == [False, True, True]


def test_a_description_is_learned_as_if_it_had_a_prompt_of_its_own(network):
    def predictions(example, tasks):
        batch = lay_out([example], tasks, MASK, network.bidirectional, Random(0))
        chosen = batch.next_words >= 0
        hidden = network.encode(batch.ids, batch.positions, batch.mask, chosen)
        return hidden[chosen], batch.next_words[chosen]

    cue, text = [50, 51], [60, 61, END]
    prompt, descriptions = Prompt((*CODE, *PROTOTYPE), len(CODE)), [([40], [41, END]), (cue, text)]
    beside = predictions(Example(prompt, [*SUMMARY, END], 0, descriptions), TASKS)
    alone = predictions(Example(Prompt((*CODE, *cue), len(CODE)), text, 0), ["ulm"])
    assert beside[1].tolist() == [*SUMMARY, END, 41, END, *text]
    assert torch.allclose(beside[0][-len(text) :], alone[0], atol=1e-5)


def test_code_is_bidirectional_only_on_roberta(network):
    example = Example(Prompt(tuple(CODE), len(CODE)), [30, END], 0)
    mask = lay_out([example], TASKS, MASK, network.bidirectional, Random(0)).mask
    assert bool(mask[0, 0, len(CODE) - 1]) == network.bidirectional


def test_padding_changes_nothing(network):
    longer = Example(Prompt(tuple(range(10, 60)), 45), [30, 31, END], 0)
    alone, padded = run(network), run(network, others=[longer])
    assert all(torch.allclose(alone[task][0], padded[task][0], atol=1e-5) for task in TASKS)


@pytest.mark.parametrize("width", [1, 3])
def test_generation_scores_what_training_would(network, width):
    prompts = [Prompt((*CODE, *PROTOTYPE), len(CODE)), Prompt(tuple(range(10, 30)), 17)]
    for prompt, text in zip(prompts, network.generate(prompts, END, width), strict=True):
        target = [*text.ids, END] if text.finished else text.ids
        batch = lay_out(
            [Example(prompt, target, 0)], ["ulm"], MASK, network.bidirectional, Random(0)
        )
        loss = EsaleObjective(network)(batch, fine_tuning=True).item()
        assert text.log_prob == pytest.approx(-loss * len(target), abs=1e-3)


def test_an_untrained_shortcut_past_one_layer_changes_nothing(tmp_path):
    backbone, design = tiny_backbone(tmp_path, "llama"), Design(lora_rank=0)
    whole, short = (
        run(EsaleNetwork(design._replace(prompt_layers=depth), backbone, torch.float32))["ulm"][0]
        for depth in (0, 1)
    )
    assert torch.allclose(whole, short, atol=1e-5)


def test_a_fresh_decoder_reads_neither_ahead_nor_the_encoders_copy_of_the_summary(tmp_path):
    design = Design(lora_rank=0, decoder="fresh", summary_tokens=6)
    network = EsaleNetwork(design, tiny_backbone(tmp_path, "roberta"), torch.float32).eval()
    prompt = Prompt((*CODE, *PROTOTYPE), len(CODE))
    (text,) = network.generate([prompt], END, 2)
    target = [*text.ids, END] if text.finished else text.ids
    batch = lay_out([Example(prompt, target, 0)], ["ulm"], MASK, True, Random(0))
    loss = EsaleObjective(network)(batch, fine_tuning=True, frozen=True)
    assert text.log_prob == pytest.approx(-loss.item() * len(target), abs=1e-3)
    loss.backward()
    assert all(p.grad is None for p in network.backbone.base_model.encoder.parameters())
    assert all(p.grad is not None for p in network.decoder.parameters())

"""A corpus with an odd convention that no model knows before training, and tiny backbones."""

import json
from itertools import product

from codesum.summarizers.backbone import backbone_folder
from codesum.summarizers.folder import read_design, shipped

VERBS = {"get": "Yonder", "set": "Hither", "drop": "Thither"}
NOUNS = "apple brick candle door engine feather garden hammer island jacket".split()
ENDINGS = ["north", "south", "east", "west"]


def rows(distinct=False):
    return [
        {
            "language": "python",
            "code": f"def {verb}_{noun}({ending}):\n    return {ending}",
            "docstring": f"{word} lies the {ending + ' ' if distinct else ''}{noun}.",
        }
        for (verb, word), noun, ending in product(VERBS.items(), NOUNS, ENDINGS)
    ]


def tiny_backbone(folder, kind):
    """Write a two-layer network with random weights and a tokenizer fitted to the corpus."""
    import torch
    import transformers
    from tokenizers import ByteLevelBPETokenizer

    tokenizer = ByteLevelBPETokenizer()
    texts = [f"python # {r['code']} {r['code'].replace('_', ' ')} {r['docstring']}" for r in rows()]
    tokenizer.train_from_iterator(texts, special_tokens=["<s>", "<pad>", "</s>", "<mask>"])
    sizes = {
        "vocab_size": tokenizer.get_vocab_size(),
        "hidden_size": 64,
        "intermediate_size": 128,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
    }
    torch.manual_seed(0)
    if kind == "roberta":
        model = transformers.RobertaForMaskedLM(transformers.RobertaConfig(**sizes))
    else:
        model = transformers.LlamaForCausalLM(
            transformers.LlamaConfig(num_key_value_heads=2, **sizes)
        )
    model.save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def shipped_backbone():
    return backbone_folder(read_design(shipped("esale")))


def recipe(model, training):
    tables = {"model": model, "training": training}
    return "".join(
        f"[{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())
        for name, table in tables.items()
    )

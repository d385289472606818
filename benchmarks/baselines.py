"""The shipped model on stock runtimes. Each prints one summary a line, as JSON.

python benchmarks/baselines.py prepare FOLDER
python benchmarks/baselines.py RUNTIME FOLDER ROWS.jsonl

Every runtime but the two `plain` ones gets codesum's own compact prompts. The `plain` ones run
as a first script would: whole code cut at 256 tokens, sorted batches of 16, 14 new tokens.
"""

import json
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from timing import tool

from codesum.summarizers.backbone import backbone_folder
from codesum.summarizers.folder import WEIGHTS, Design, read_design, shipped
from codesum.summarizers.prompt import PromptBuilder
from codesum.summarizers.wording import worded
from codesum.training.rows import function_of, good_rows
from codesum.workers import core_count

DESIGN = read_design(shipped("esale"))
BACKBONE = backbone_folder(DESIGN)
PROMPTS = PromptBuilder(BACKBONE, DESIGN.code_tokens)
LIMIT = DESIGN.summary_tokens
Ids = list[int]


def prepare(folder: Path) -> None:
    """Merge the adapter, and convert the result for CTranslate2 and llama.cpp."""
    import ctranslate2
    import torch
    from transformers import AutoTokenizer

    from codesum.summarizers.torch_runtime import load_network

    model = load_network(DESIGN, BACKBONE, shipped("esale") / WEIGHTS, torch.device("cpu")).backbone
    model.save_pretrained(folder / "merged")
    AutoTokenizer.from_pretrained(BACKBONE).save_pretrained(folder / "merged")
    converter = ctranslate2.converters.TransformersConverter(str(folder / "merged"))
    converter.convert(str(folder / "ct2"), quantization="int8")
    write_gguf(model, folder / "q8.gguf")


def write_gguf(model, path: Path) -> None:
    import gguf

    config, writer = model.config, gguf.GGUFWriter(path, "llama")
    heads = {"q_proj": config.num_attention_heads, "k_proj": config.num_key_value_heads}
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    merges = json.loads((BACKBONE / "tokenizer.json").read_bytes())["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([PROMPTS.tokenizer.id_to_token(n) for n in range(config.vocab_size)])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_eos_token_id(PROMPTS.end)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, parameter in model.named_parameters():
        weight, kind = parameter.detach().float().numpy(), None
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp pairs neighbouring channels for rotary positions.
            weight = (
                weight.reshape(count, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)
            )
        if weight.ndim == 2:
            kind = gguf.GGMLQuantizationType.Q8_0
            weight = gguf.quantize(weight, kind)
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), weight, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def generate(model, prompts: list[Ids], size: int, **limits: int) -> Iterator[Ids]:
    import torch

    for start in range(0, len(prompts), size):
        batch = prompts[start : start + size]
        width = max(map(len, batch))
        ids = [[0] * (width - len(prompt)) + prompt for prompt in batch]
        mask = [[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in batch]
        ids, mask = torch.tensor([ids, mask], device=model.device)
        output = model.generate(ids, attention_mask=mask, eos_token_id=PROMPTS.end, **limits)
        yield from output[:, width:].tolist()


def transformers(folder: Path, prompts: list[Ids], dtype: str, **limits: int) -> Iterator[Ids]:
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained(folder / "merged", dtype=dtype)
    return generate(model, prompts, 16, **limits)


def ctranslate2(folder: Path, prompts: list[Ids]) -> Iterator[Ids]:
    from ctranslate2 import Generator

    generator = Generator(str(folder / "ct2"), inter_threads=core_count(), intra_threads=1)
    results = generator.generate_batch(
        [list(map(PROMPTS.tokenizer.id_to_token, prompt)) for prompt in prompts],
        max_batch_size=16,
        max_length=LIMIT,
        end_token=[PROMPTS.end],
        include_prompt_in_result=False,
    )
    return (result.sequences_ids[0] for result in results)


def llama_cpp(folder: Path, prompts: list[Ids]) -> Iterator[Ids]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} -t {core_count()} -np 16 -c 4096 --cache-ram 0"
    server = subprocess.Popen(
        [tool("llama-server"), "-m", folder / "q8.gguf", *options.split()],
        stdout=subprocess.DEVNULL,
    )
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def complete(prompt: Ids) -> Ids:
        body = {"prompt": prompt, "n_predict": LIMIT, "return_tokens": True}
        body |= {"temperature": 0, "samplers": ["top_k"], "top_k": 1}
        with direct.open(f"http://127.0.0.1:{port}/completion", json.dumps(body).encode()) as reply:
            return json.load(reply)["tokens"]

    try:
        for _ in range(600):
            with suppress(OSError), direct.open(f"http://127.0.0.1:{port}/health"):
                break
            time.sleep(0.05)
        with ThreadPoolExecutor(16) as pool:
            yield from list(pool.map(complete, prompts))
    finally:
        server.terminate()
        server.wait()


RUNTIMES = {
    "plain-fp32": lambda *given: transformers(*given, "float32", max_new_tokens=14),
    "plain-bf16": lambda *given: transformers(*given, "bfloat16", max_new_tokens=14),
    "untuned-fp32": lambda *given: transformers(*given, "float32", max_new_tokens=LIMIT),
    "untuned-bf16": lambda *given: transformers(*given, "bfloat16", max_new_tokens=LIMIT),
    "ctranslate2-int8": ctranslate2,
    "llama.cpp-q8": llama_cpp,
}


def main(runtime: str, folder: Path, rows: Path) -> None:
    functions, prompts = list(good_rows(rows, function_of)), []
    # Before it was tuned for speed, Esale read as many tokens as a fresh model does.
    builder = PromptBuilder(BACKBONE, Design().code_tokens) if "untuned" in runtime else PROMPTS
    for function in functions:
        ids, code_length = builder.prompt(function, [])
        if runtime.startswith("plain"):
            ids = (*PROMPTS.tokenizer.encode(function.code).ids[:256], *ids[code_length - 1 :])
        prompts.append(list(ids))
    order = sorted(range(len(prompts)), key=lambda number: len(prompts[number]))
    written = dict(zip(order, RUNTIMES[runtime](folder, [prompts[n] for n in order]), strict=True))
    for number, function in enumerate(functions):
        print(json.dumps({"summary": worded(PROMPTS.text(written[number]), function)}))


if __name__ == "__main__":
    if sys.argv[1] == "prepare":
        prepare(Path(sys.argv[2]))
    else:
        main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))

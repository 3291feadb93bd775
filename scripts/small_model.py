#!/usr/bin/env python3
"""Convert a SmolLM model to a GGUF file for llama-server.

The default is SmolLM2-135M-Instruct, for the tests. Its own chat template has no tool calls, so small_model.jinja takes
its place. The larger models are for `python3 -m bench.real`. They keep their publisher's template, as a user's download
would.
"""

import argparse
import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes
import numpy as np
from gguf import GGMLQuantizationType, LlamaFileType
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors import safe_open

Json = dict[str, Any]
Weights = NDArray[np.float32]

FILE_TYPES = {
    GGMLQuantizationType.Q8_0: LlamaFileType.MOSTLY_Q8_0,
    GGMLQuantizationType.Q4_0: LlamaFileType.MOSTLY_Q4_0,
}


@dataclass(frozen=True)
class Model:
    repository: str
    architecture: str = "llama"
    pre_tokenizer: str = "smollm"
    shards: tuple[str, ...] = ("model.safetensors",)
    matrices: GGMLQuantizationType = GGMLQuantizationType.Q4_0
    template: str | Path = "tokenizer_config.json"
    """The name of the publisher's file that holds the chat template, or the path of a template of ours."""

    def fetch(self, filename: str) -> Path:
        """Get one of the model's files, through the Hugging Face cache."""
        return Path(hf_hub_download(self.repository, filename))

    def fetch_json(self, filename: str) -> Json:
        document: Json = json.loads(self.fetch(filename).read_bytes())
        return document

    def chat_template(self) -> str:
        file = self.template if isinstance(self.template, Path) else self.fetch(self.template)
        text = file.read_text(encoding="utf-8")
        return str(json.loads(text)["chat_template"]) if file.suffix == ".json" else text


MODELS = {
    "tiny": Model(
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        matrices=GGMLQuantizationType.Q8_0,
        template=Path(__file__).resolve().with_suffix(".jinja"),
    ),
    "smollm2": Model("HuggingFaceTB/SmolLM2-1.7B-Instruct"),
    "smollm3": Model(
        "HuggingFaceTB/SmolLM3-3B",
        architecture="smollm3",
        pre_tokenizer="llama-bpe",
        shards=("model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"),
        template="chat_template.jinja",
    ),
}


def add_architecture(writer: gguf.GGUFWriter, model: Model, config: Json) -> None:
    """Record the model's name and the hyperparameters that llama.cpp builds its graph from."""
    writer.add_name(model.repository)
    writer.add_file_type(FILE_TYPES[model.matrices])
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    for add, key in (
        (writer.add_vocab_size, "vocab_size"),
        (writer.add_context_length, "max_position_embeddings"),
        (writer.add_embedding_length, "hidden_size"),
        (writer.add_block_count, "num_hidden_layers"),
        (writer.add_head_count, "num_attention_heads"),
        (writer.add_head_count_kv, "num_key_value_heads"),
        (writer.add_feed_forward_length, "intermediate_size"),
        (writer.add_layer_norm_rms_eps, "rms_norm_eps"),
        (writer.add_rope_freq_base, "rope_theta"),
    ):
        add(config[key])


def add_tokenizer(writer: gguf.GGUFWriter, model: Model, config: Json) -> None:
    """Record the byte-level BPE vocabulary and the chat template."""
    tokenizer = model.fetch_json("tokenizer.json")
    bpe = tokenizer["model"]
    text_by_id = {token_id: text for text, token_id in bpe["vocab"].items()}
    kinds = [gguf.TokenType.NORMAL] * config["vocab_size"]
    for added in tokenizer["added_tokens"]:
        text_by_id[added["id"]] = added["content"]
        kinds[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED

    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(model.pre_tokenizer)
    writer.add_token_list([text_by_id[token_id] for token_id in range(len(kinds))])
    writer.add_token_types(kinds)
    # tokenizer.json spells a merge either "a b" or ["a", "b"], depending on its age.
    writer.add_token_merges([" ".join(merge) if isinstance(merge, list) else merge for merge in bpe["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    # A prompt starts with <|im_start|>, which the template already writes.
    writer.add_add_bos_token(False)
    writer.add_chat_template(model.chat_template())


def interleave_rotary_rows(projection: Weights, head_size: int) -> Weights:
    """Reorder each head's rows from the RoPE pairs of transformers, (i, i + half), to llama.cpp's, (2i, 2i + 1)."""
    half = head_size // 2
    order = [
        head + pair + offset
        for head in range(0, len(projection), head_size)
        for pair in range(half)
        for offset in (0, half)
    ]
    return projection[order]


def read_checkpoint(model: Model) -> Iterator[tuple[str, NDArray[Any]]]:
    """Yield the tensors one at a time, so that the whole checkpoint is never in memory."""
    for shard in model.shards:
        with safe_open(model.fetch(shard), framework="numpy") as tensors:
            for name in sorted(tensors.keys()):
                yield name, tensors.get_tensor(name)


def add_weights(writer: gguf.GGUFWriter, model: Model, config: Json) -> None:
    """Add the checkpoint's tensors: the matrices quantized, and the norm vectors at full precision."""
    # SmolLM3 names its tensors as Llama does.
    gguf_names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]

    for source_name, stored in read_checkpoint(model):
        name = gguf_names.get_name(source_name, try_suffixes=[".weight"])
        # Importing ml_dtypes is also what lets numpy, and so safetensors, load bfloat16.
        if name is None or stored.dtype != ml_dtypes.bfloat16:
            raise ValueError(f"{model.repository} has an unexpected tensor: {source_name} ({stored.dtype})")
        weights = stored.astype(np.float32)
        if name.endswith((".attn_q.weight", ".attn_k.weight")):
            weights = interleave_rotary_rows(weights, head_size)
        if weights.ndim == 1:
            writer.add_tensor(name, weights)
        else:
            # The embeddings are also the output layer, which suffers most from coarse weights.
            kind = GGMLQuantizationType.Q8_0 if name == "token_embd.weight" else model.matrices
            writer.add_tensor(name, gguf.quantize(weights, kind), raw_dtype=kind)


def convert(model: Model, destination: Path) -> None:
    """Write the model beside `destination` and rename it into place, so that no reader sees half a file."""
    with tempfile.TemporaryDirectory(prefix=f".{destination.name}.", dir=destination.parent) as scratch:
        draft = Path(scratch, destination.name)
        writer = gguf.GGUFWriter(draft, arch=model.architecture)
        try:
            config = model.fetch_json("config.json")
            add_architecture(writer, model, config)
            add_tokenizer(writer, model, config)
            add_weights(writer, model, config)
            writer.write_header_to_file()
            writer.write_kv_data_to_file()
            writer.write_tensors_to_file()
        finally:
            writer.close()
        draft.replace(destination)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", metavar="OUT.gguf", type=Path, help="the file to create or replace")
    parser.add_argument("--model", choices=MODELS, default="tiny", help="%(default)s by default")
    arguments = parser.parse_args()
    output: Path = arguments.output
    if output.is_dir() or not output.parent.is_dir():
        parser.error(f"{output} must name a file in an existing folder")
    convert(MODELS[arguments.model], output)


if __name__ == "__main__":
    main()

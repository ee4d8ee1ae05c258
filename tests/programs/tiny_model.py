"""Writes a small Llama model with seeded random weights. Usage: tiny_model.py PATH [WIDTH]"""

import sys

import gguf
import numpy as np

LAYERS = 2
HEADS = 4
VOCABULARY = 256

width = int(sys.argv[2]) if len(sys.argv) > 2 else 256
hidden = 2 * width
random = np.random.default_rng(1)
writer = gguf.GGUFWriter(sys.argv[1], "llama")
writer.add_context_length(512)
writer.add_embedding_length(width)
writer.add_block_count(LAYERS)
writer.add_feed_forward_length(hidden)
writer.add_head_count(HEADS)
writer.add_head_count_kv(HEADS)
writer.add_layer_norm_rms_eps(1e-5)
writer.add_vocab_size(VOCABULARY)
writer.add_tokenizer_model("none")


def add_matrix(name, rows, columns):
    weights = random.normal(0, 0.02, (rows, columns))
    writer.add_tensor(f"{name}.weight", weights.astype(np.float16))


def add_norm(name):
    writer.add_tensor(f"{name}.weight", np.ones(width, np.float32))


add_matrix("token_embd", VOCABULARY, width)
add_matrix("output", VOCABULARY, width)
add_norm("output_norm")
for layer in range(LAYERS):
    add_norm(f"blk.{layer}.attn_norm")
    add_norm(f"blk.{layer}.ffn_norm")
    for part in ["q", "k", "v", "output"]:
        add_matrix(f"blk.{layer}.attn_{part}", width, width)
    add_matrix(f"blk.{layer}.ffn_gate", hidden, width)
    add_matrix(f"blk.{layer}.ffn_up", hidden, width)
    add_matrix(f"blk.{layer}.ffn_down", width, hidden)

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()

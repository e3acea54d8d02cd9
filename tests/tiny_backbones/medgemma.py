import json

import torch
from safetensors.torch import load_file, save_file
from tokenizers import processors
from transformers import Gemma3Config, Gemma3ForConditionalGeneration

from tests.tiny_backbones.chat import processor_inputs
from tests.tiny_backbones.tokenizer import tiny_tokenizer

WINDOW = 48
"""Shorter than the prompt, yet the start of a response still sees the image through it."""
TEMPLATE = (
    "{{ bos_token }}<start_of_turn>user\n{% for message in messages %}{% for part in message.content %}"
    "{{ '<start_of_image>' if part.type == 'image' else part.text }}{% endfor %}"
    "{{ '\n\n' if message.role == 'system' else '<end_of_turn>\n' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<start_of_turn>model\n' }}{% endif %}"
)

_SIZE = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 4}
TINY = {
    "text_config": {"num_hidden_layers": 3, "num_key_value_heads": 2, **_SIZE}
    | {"head_dim": 8, "query_pre_attn_scalar": 8, "initializer_range": 0.2, "sliding_window": WINDOW}
    | {"layer_types": ["sliding_attention", "full_attention", "sliding_attention"]},
    "vision_config": {"num_hidden_layers": 1, "image_size": 32, "patch_size": 4, "vision_use_head": False, **_SIZE},
    "mm_tokens_per_image": 16,
}


def save(folder, shape=TINY, dtype=torch.float32):
    images = {"boi_token": "<start_of_image>", "eoi_token": "<end_of_image>", "image_token": "<image_soft_token>"}
    special = ["<pad>", "<eos>", "<bos>", "<start_of_turn>", "<end_of_turn>", *images.values()]
    tokenizer = tiny_tokenizer(
        special,
        post_processor=processors.TemplateProcessing("<bos> $A", special_tokens=[("<bos>", 2)]),
        pad_token="<pad>",
        eos_token="<eos>",
        bos_token="<bos>",
        extra_special_tokens=images,
    )
    config = Gemma3Config(
        **shape | {"text_config": {"vocab_size": len(tokenizer), **shape["text_config"]}},
        boi_token_index=tokenizer.boi_token_id,
        eoi_token_index=tokenizer.eoi_token_id,
        image_token_index=tokenizer.image_token_id,
    )
    torch.manual_seed(0)
    network = Gemma3ForConditionalGeneration(config).to(dtype)
    torch.nn.init.normal_(network.model.multi_modal_projector.mm_input_projection_weight)  # It starts as zeros.
    network.generation_config.eos_token_id = [1, 4]
    network.save_pretrained(folder)
    weights = load_file(file := folder / "model.safetensors")
    published = {name.replace("vision_tower", "vision_tower.vision_model"): weights[name].clone() for name in weights}
    save_file(published, file, {"format": "pt"})
    tokenizer.save_pretrained(folder)
    (folder / "chat_template.jinja").write_text(TEMPLATE)
    processor = {"processor_class": "Gemma3Processor", "image_seq_length": config.mm_tokens_per_image}
    side = config.vision_config.image_size
    (folder / "processor_config.json").write_text(json.dumps(processor))
    processor |= {"image_processor_type": "Gemma3ImageProcessor", "size": {"height": side, "width": side}}
    (folder / "preprocessor_config.json").write_text(json.dumps(processor | {"do_pan_and_scan": None}))


plain_inputs = processor_inputs

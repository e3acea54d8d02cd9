import json
import re

import torch
from transformers import Qwen2_5_VLConfig, Qwen2_5_VLForConditionalGeneration, Qwen2VLImageProcessorPil
from transformers.image_utils import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from tests.tiny_backbones.chat import chat_of
from tests.tiny_backbones.tokenizer import tiny_tokenizer

TEMPLATE = (
    "<|im_start|>system\nYou are a helpful assistant.<|im_end|>\n"
    "{% for message in messages %}<|im_start|>{{ message.role + '\n' }}{% for part in message.content %}"
    "{{ '<|vision_start|><|image_pad|><|vision_end|>' if part.type == 'image' else part.text }}{% endfor %}"
    "<|im_end|>\n{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
SPECIAL = ["endoftext", "im_start", "im_end", "vision_start", "vision_end", "image_pad", "video_pad"]


def save(folder):
    tokenizer = tiny_tokenizer([f"<|{name}|>" for name in SPECIAL], pad_token="<|endoftext|>", eos_token="<|im_end|>")
    size = {"hidden_size": 32, "intermediate_size": 64}
    config = Qwen2_5_VLConfig(
        text_config={"vocab_size": len(tokenizer), "num_hidden_layers": 2, "initializer_range": 0.2, **size}
        | {"num_attention_heads": 2, "num_key_value_heads": 1, "bos_token_id": 0, "eos_token_id": 2}
        | {"rope_parameters": {"rope_type": "default", "rope_theta": 100, "mrope_section": [2, 3, 3]}},
        vision_config={"depth": 2, "num_heads": 2, "out_hidden_size": 32, "fullatt_block_indexes": [1], **size}
        | {"window_size": 56, "initializer_range": 0.2},
        vision_start_token_id=3,
        vision_end_token_id=4,
        image_token_id=5,
        video_token_id=6,
        tie_word_embeddings=True,
    )
    torch.manual_seed(0)
    network = Qwen2_5_VLForConditionalGeneration(config)
    network.generation_config.eos_token_id = [2, 0]
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    (folder / "chat_template.json").write_text(json.dumps({"chat_template": TEMPLATE}))
    images = {"image_processor_type": "Qwen2VLImageProcessor", "processor_class": "Qwen2_5_VLProcessor"}
    images |= {"min_pixels": 3136, "max_pixels": 12845056, "patch_size": 14, "merge_size": 2}
    images |= {"image_mean": OPENAI_CLIP_MEAN, "image_std": OPENAI_CLIP_STD}
    (folder / "preprocessor_config.json").write_text(json.dumps(images))


def plain_inputs(backbone, images, reply_ids, messages=None):
    """As Qwen's processor would make them, if it loaded without torchvision. The network works out the positions."""
    images, messages = chat_of(backbone, images, messages)
    pixels = Qwen2VLImageProcessorPil.from_pretrained(backbone.folder)(images, return_tensors="pt")
    text = backbone.tokenizer.apply_chat_template(
        messages, chat_template=TEMPLATE, add_generation_prompt=True, tokenize=False
    )
    counts = iter(pixels.image_grid_thw.prod(dim=1) // 4)
    text = re.sub(r"<\|image_pad\|>", lambda pad: pad[0] * int(next(counts)), text)
    ids = torch.tensor([backbone.tokenizer.encode(text) + reply_ids])
    return {"input_ids": ids, "mm_token_type_ids": (ids == SPECIAL.index("image_pad")).int(), **pixels}

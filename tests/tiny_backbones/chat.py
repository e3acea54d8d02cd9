import torch

from inference.inputs import FRONTAL_ALONE


def encoded(backbone, *images, shown=FRONTAL_ALONE):
    return backbone.encoded(shown, [backbone.encode(image) for image in images])


def with_images(messages, images):
    images = iter(images)
    return [
        {
            "role": message["role"],
            "content": [
                part | {"image": next(images)} if part["type"] == "image" else part for part in message["content"]
            ],
        }
        for message in messages
    ]


def chat_of(backbone, images, messages):
    """One image alone stands for itself under the backbone's own prompt."""
    return (images, messages) if messages else ([images], backbone.prompting.messages(FRONTAL_ALONE))


def processor_inputs(backbone, images, reply_ids, messages=None):
    """All that transformers' processor makes of the chat, followed by a reply."""
    images, messages = chat_of(backbone, images, messages)
    inputs = backbone.processor.apply_chat_template(
        with_images(messages, images),
        add_generation_prompt=True,
        tokenize=True,
        return_dict=True,
        return_tensors="pt",
    )
    endings = {"input_ids": reply_ids, "attention_mask": [1] * len(reply_ids), "token_type_ids": [0] * len(reply_ids)}
    return dict(inputs) | {
        name: torch.tensor([inputs[name][0].tolist() + ending]) for name, ending in endings.items() if name in inputs
    }

"""A model as a PEFT adapter with a card that says how it was made."""

import io
import json
import zipfile

from errors import UserError
from inference.models import ReportModel

CARD = """\
---
library_name: peft
base_model: {base_model}
pipeline_tag: image-text-to-text
tags: [lora, chest-x-ray, report-generation]
---

# {name}

A LoRA adapter that drafts chest X-ray reports, trained with Overread. It is for research and is no medical device: its
drafts can omit and invent findings. The backbone's terms and the training data's apply to it.

```python
from peft import PeftModel
from transformers import AutoModelForImageTextToText

model = PeftModel.from_pretrained(AutoModelForImageTextToText.from_pretrained({arguments}), "THIS_FOLDER")
```

It is shown {inputs}, at {image_size}, with {prompt}.
The adapter includes every training below, in that order.
"""


def model_card(model: ReportModel) -> str:
    image_size = f"{model.image_size} px" if model.image_size else "the backbone's own size"
    base = json.dumps(model.backbone)
    parts = [
        CARD.format(
            name=model.name,
            base_model=base,
            arguments=base + f', revision="{model.revision}"' * bool(model.revision),
            inputs=model.inputs_in_words.lower(),
            image_size=image_size,
            prompt=f"the prompt {json.dumps(model.prompt)}" if model.prompt else "Overread's prompt for this backbone",
        )
    ]
    for trained in (each for each in model.ancestry() if each.adapter and each.dataset):
        lineage = {key: value for key, value in trained.lineage.items() if key not in ("run", "pairs")}
        synthetic = " (synthetic images)" if trained.dataset and trained.dataset.synthetic else ""
        parts.append(f"## {trained.get_method_display()} on {trained.dataset}{synthetic}\n")
        parts += [f"- {note}" for note in trained.notes]
        parts.append(f"\n```json\n{json.dumps(lineage, indent=2, ensure_ascii=False)}\n```\n")
    return "\n".join(parts)


def exported_files(model: ReportModel) -> dict[str, bytes]:
    folder = model.adapter_folder
    if model.is_guided:
        raise UserError(f"{model} is guided, which no adapter can hold. Export its language model, {model.parent}.")
    if folder is None:
        raise UserError(f"{model} has no adapter to export. Choose a trained model.")
    return {path.name: path.read_bytes() for path in folder.iterdir()} | {"README.md": model_card(model).encode()}


def exported_zip(model: ReportModel) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in exported_files(model).items():
            archive.writestr(name, data)
    return content.getvalue()

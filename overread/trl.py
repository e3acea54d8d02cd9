"""PU-DPO for any model that TRL's DPOTrainer can train, on the pairs that Overread exports."""

import json
import random
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset, Image, List
from torch import Tensor
from torch.nn.functional import softplus
from trl import DPOTrainer
from trl.trainer.utils import use_adapter

from training.objectives import pu_risks

OWN_COLUMNS = ("labeled", "subtype")


def load_pairs(path: str | Path, split: str = "train") -> Dataset:
    """From the file of `export_pairs --images`, or the pairs.jsonl of a page's export."""
    folder = Path(path).parent
    rows = [row for row in map(json.loads, Path(path).read_text().splitlines()) if row["split"] == split]
    found = ([str(folder / name if (folder / name).exists() else name) for name in row["images"]] for row in rows)
    located = [row | {"images": images} for row, images in zip(rows, found, strict=True)]
    return Dataset.from_list(located).cast_column("images", List(Image(mode="RGB")))


class PUDPOTrainer(DPOTrainer):
    """`hidden_rate` is P(finding | the report does not state it): one for all, or by subtype.

    As in Overread's trainer, a step takes pairs of one subtype, half of them labeled, and the clamp is over all of
    them. Where accumulation or several processes split a step, it is scored once more for that, without gradients.
    """

    data_collator: Any

    def __init__(self, *args: Any, hidden_rate: float | Mapping[str, float], kl: float = 0.01, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.subtypes = sorted(set(self.train_dataset["subtype"]))
        rates = hidden_rate if isinstance(hidden_rate, Mapping) else dict.fromkeys(self.subtypes, hidden_rate)
        if missing := set(self.subtypes) - set(rates):
            raise ValueError(f"No hidden rate is given for {min(missing)}.")
        self.subtypes, self.rates, self.kl, collate = list(rates), list(rates.values()), kl, self.data_collator
        self.data_collator = lambda rows: {
            "tags": torch.tensor([(row["labeled"], self.subtypes.index(row["subtype"])) for row in rows]),
            **collate(rows),
        }

    def _set_signature_columns_if_needed(self) -> None:
        super()._set_signature_columns_if_needed()
        self._signature_columns: list[str] = list(dict.fromkeys([*self._signature_columns, *OWN_COLUMNS]))

    def _get_train_sampler(self, train_dataset: Any = None) -> Any:
        if self.args.train_sampling_strategy == "sequential":
            return super()._get_train_sampler(train_dataset)
        size = self.args.train_batch_size * self.args.gradient_accumulation_steps * self.args.world_size
        return HalfLabeled(self.train_dataset, size, self.args.seed)

    def get_batch_samples(self, epoch_iterator: Any, num_batches: int, device: Any) -> tuple[list[Any], None]:
        """Gives each part of a split step the whole loss, and its gradients with respect to that part's scores."""
        parts = super().get_batch_samples(epoch_iterator, num_batches, device)[0]
        processes = self.accelerator.num_processes
        if parts and len(parts) * processes > 1:
            with torch.no_grad(), self.compute_loss_context_manager():
                own = [self._scores(self.model, self._prepare_inputs(part)) for part in parts]
            everybodys = self.accelerator.gather(torch.cat(own)).requires_grad_()
            loss = self._loss(everybodys)
            gradients = torch.autograd.grad(loss, everybodys)[0].chunk(processes)[self.accelerator.process_index]
            # The Trainer takes the mean over parts and processes.
            for part, gradient in zip(parts, gradients.split(list(map(len, own))), strict=True):
                part |= {"whole_loss": loss.detach(), "gradient": gradient * len(parts) * processes}
        return parts, None

    def _compute_loss(self, model: Any, inputs: dict[str, Any], return_outputs: bool) -> Any:
        whole_loss, gradient = inputs.pop("whole_loss", None), inputs.pop("gradient", None)
        scores = self._scores(model, inputs)
        loss = self._loss(scores) if gradient is None else whole_loss + (gradient * (scores - scores.detach())).sum()
        return (loss, None) if return_outputs else loss

    def _scores(self, model: Any, inputs: dict[str, Any]) -> Tensor:
        """A row for each pair: its margin, the sum and number of its KL terms, and its two tags."""
        ids, is_response, tags = inputs["input_ids"], inputs["completion_mask"].bool(), inputs["tags"]
        given = {name: value for name, value in inputs.items() if name not in ("completion_mask", "tags")}
        given |= {"labels": ids.masked_fill(~is_response, -100), "fused_lm_head": True, "use_cache": False}
        policy, bare = model(**given).log_probs[:, 1 - ids.shape[1] :], self.accelerator.unwrap_model(model)
        adapter = "ref" if "ref" in getattr(bare, "peft_config", ()) else None
        with torch.no_grad(), use_adapter(bare, adapter) if self.ref_model is None else nullcontext():
            reference = (self.ref_model or model)(**given).log_probs[:, 1 - ids.shape[1] :]
        after_difference = torch.ne(*ids.chunk(2)).cumsum(dim=1).bool().repeat(2, 1)
        scored = (is_response & after_difference)[:, 1:]
        gains = (policy - reference).float() * scored
        chosen, rejected = gains.sum(dim=1).chunk(2)
        margins = self.beta * (chosen - rejected) * (2 * tags[:, 0] - 1)  # Unlabeled, the chosen lacks the finding.
        kl, tokens = (torch.add(*each.sum(dim=1).chunk(2)) for each in ((-gains).expm1() + gains, scored))
        return torch.column_stack([margins, kl, tokens, tags])

    def _loss(self, scores: Tensor) -> Tensor:
        margins, kl, tokens, labeled, subtypes = scores.T
        loss: Tensor = self.kl * kl.sum() / tokens.sum().detach()
        for subtype in subtypes.unique().int().tolist():
            own = subtypes == subtype
            risks = pu_risks(softplus(-margins[own]), softplus(margins[own]), labeled[own].bool(), self.rates[subtype])
            loss = loss + own.float().mean() * (risks[0] + risks[1].clamp(min=0))
        return loss


class HalfLabeled(torch.utils.data.Sampler[int]):
    def __init__(self, pairs: Any, batch: int, seed: int) -> None:
        groups: dict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for index, (subtype, labeled) in enumerate(zip(pairs["subtype"], pairs["labeled"], strict=True)):
            groups[subtype][not labeled].append(index)
        self.groups, self.rng = [sides for sides in groups.values() if all(sides)], random.Random(seed)
        self.batch, self.steps = batch, max(1, len(pairs) // batch)
        if not self.groups or batch < 2:
            raise ValueError("PU-DPO needs labeled and unlabeled pairs of one subtype, and two or more in a step.")

    def __len__(self) -> int:
        return self.steps * self.batch

    def __iter__(self) -> Iterator[int]:
        for _ in range(self.steps):
            labeled, unlabeled = self.rng.choice(self.groups)
            yield from self.rng.choices(labeled, k=self.batch // 2)
            yield from self.rng.choices(unlabeled, k=self.batch - self.batch // 2)

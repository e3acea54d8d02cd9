"""Scorers with random weights, saved in the layouts of the real ones."""

import json

import torch
from transformers import BertConfig, BertModel, BertTokenizer, RobertaConfig, RobertaModel

from evaluation.reports.scorers.radeval import radeval_module

WORDS = "[PAD] [UNK] [CLS] [SEP] [MASK] a b . mild no cardiomegaly the lungs are clear small left effusion".split()  # noqa: SIM905
SIZES = {"vocab_size": len(WORDS), "hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 16}


def save_tokenizer(folder):
    folder.mkdir(parents=True)
    (folder / "vocab.txt").write_text("\n".join(WORDS))
    BertTokenizer.from_pretrained(folder).save_pretrained(folder)


def save_roberta(folder):
    torch.manual_seed(0)
    save_tokenizer(folder)
    config = RobertaConfig(
        num_hidden_layers=6, max_position_embeddings=514, pad_token_id=0, initializer_range=0.3, **SIZES
    )
    RobertaModel(config).save_pretrained(folder)


def save_chexbert(folder):
    save_tokenizer(folder)
    bert = BertModel(BertConfig(num_hidden_layers=1, initializer_range=0.5, **SIZES))
    bert.config.save_pretrained(folder)
    heads = torch.nn.ModuleList(torch.nn.Linear(16, classes) for classes in [4] * 13 + [2])
    weights = torch.nn.ModuleDict({"bert": bert, "linear_heads": heads}).state_dict(prefix="module.")
    torch.save({"model_state_dict": weights}, folder / "chexbert.pth")


def save_radgraph(folder):
    """An unpacked AllenNLP archive of a DyGIE++ model: config.json, vocabulary/ and weights.th."""
    torch.manual_seed(0)
    core, bert = radeval_module("metrics.radgraph._vendor.core"), folder / "bert"
    save_tokenizer(bert)
    BertModel(BertConfig(num_hidden_layers=1, **SIZES)).save_pretrained(bert)
    encoder = {"model_name": str(bert), "max_length": 512}
    events = {"trigger_spans_per_word": 0.3, "argument_spans_per_word": 0.8, "loss_weights": {}}
    settings = {
        "modules": {
            "ner": {},
            "relation": {"spans_per_word": 0.5},
            "coref": {"spans_per_word": 0.3, "max_antecedents": 10},
            "events": events,
        },
        "feature_size": 4,
        "max_span_width": 2,
        "target_task": "relation",
        "feedforward_params": {"num_layers": 1, "hidden_dims": 8, "dropout": 0.0},
        "loss_weights": {"ner": 0.2, "relation": 1.0, "coref": 0.0, "events": 0.0},
    }
    unused = {"type": "dygie", "initializer": {}, "module_initializer": {}}
    config = {
        "dataset_reader": {"max_span_width": 2, "token_indexers": {"bert": encoder}},
        "model": settings | unused | {"embedder": {"token_embedders": {"bert": encoder}}},
    }
    (folder / "config.json").write_text(json.dumps(config))

    vocabulary = core.Vocabulary()
    vocabulary.add_tokens_to_namespace(["", "ANAT-DP", "OBS-DP", "OBS-DA"], "radgraph__ner_labels")
    vocabulary.add_tokens_to_namespace(["modify", "located_at"], "radgraph__relation_labels")
    vocabulary.save_to_files(str(folder / "vocabulary"))
    embedders = {"bert": core.token_embedders.PretrainedTransformerMismatchedEmbedder(**encoder)}
    model = core.dygie.DyGIE(vocabulary, core.text_field_embedders.BasicTextFieldEmbedder(embedders), **settings)
    torch.save(model.state_dict(), folder / "weights.th")

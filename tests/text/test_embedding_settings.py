"""Each of Sentence Transformers' settings is followed, or refused by name. The job `embeddings` runs the real one."""

import re

import numpy as np
import pytest

from rankone import InputError
from rankone._features.text.embedding import Embedding

from networks import POOLING, PROMPTS, SENTENCE, modules, twin, write_model

TEXTS = ["Red fox runs", "owl", "green bus stops about blue van runs red", "a stranger", "fox " * 200 + "owl " * 200]
FLAGS = {
    "cls": "cls_token",
    "max": "max_tokens",
    "mean": "mean_tokens",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean": "weightedmean_tokens",
    "lasttoken": "lasttoken",
}
MODES = [*([mode] for mode in FLAGS), list(FLAGS), ["max", "lasttoken"]]
PROMPT = {"prompts": {"query": "ask about ", "document": "red "}, "default_prompt_name": "query"}
TOKENIZER = "tokenizer_config.json"


def assert_as_twin(folder, files, texts=TEXTS, **settings):
    found = Embedding.named(write_model(folder, files))(TEXTS)
    np.testing.assert_allclose(found, [twin(text, **settings) for text in texts], atol=1e-5)


@pytest.mark.parametrize("modes", MODES, ids="+".join)
def test_poolings_by_name_and_by_flag(modes, tmp_path):
    named = modes[0] if len(modes) == 1 else modes[::-1]
    assert_as_twin(tmp_path / "named", {POOLING: {"pooling_mode": named}}, modes=modes[::-1])
    flags = {f"pooling_mode_{flag}": mode in modes for mode, flag in reversed(FLAGS.items())}
    assert_as_twin(tmp_path / "flagged", {POOLING: flags}, modes=modes)


@pytest.mark.parametrize("includes", [True, False])
@pytest.mark.parametrize("modes", MODES, ids="+".join)
def test_the_default_prompt(modes, includes, tmp_path):
    files = {POOLING: {"pooling_mode": modes, "include_prompt": includes}, PROMPTS: PROMPT}
    assert_as_twin(tmp_path, files, modes=modes, prompt="ask about ", pools_prompt=includes)


@pytest.mark.parametrize(
    ("files", "settings"),
    [
        ({}, {"most": 256}),
        ({SENTENCE: {"max_seq_length": 5}, PROMPTS: PROMPT}, {"most": 5, "prompt": "ask about "}),
        ({SENTENCE: {"max_seq_length": 7}, TOKENIZER: {"model_max_length": 4}}, {"most": 7}),
        ({"sentence_roberta_config.json": {"max_seq_length": 5}}, {"most": 5}),
        ({TOKENIZER: {"model_max_length": 4}, "config.json": {"max_position_embeddings": 6}}, {"most": 4}),
        ({TOKENIZER: {"model_max_length": 1e30}, "config.json": {"max_position_embeddings": 6}}, {"most": 6}),
        ({TOKENIZER: {"model_max_length": 1e30}, "config.json": {"model_type": "t5"}}, {"most": 1000}),
        ({TOKENIZER: {"model_max_length": 5, "truncation_side": "left"}}, {"most": 5, "left": True}),
        ({SENTENCE: {"do_lower_case": True}}, {"texts": [text.lower() for text in TEXTS]}),
        ({TOKENIZER: {"do_lower_case": True}}, {"texts": [text.lower() for text in TEXTS]}),
        ({PROMPTS: {"truncate_dim": 4}}, {"width": 4}),
        ({PROMPTS: PROMPT | {"default_prompt_name": None}, POOLING: {"include_prompt": False}}, {}),
        ({POOLING: {"pooling_mode": "max", "pooling_mode_cls_token": True}}, {"modes": ["max"]}),
        (
            {
                "modules.json": [*modules("Transformer"), modules("Transformer", "Pooling")[1] | {"path": "pool"}],
                "pool/config.json": {"pooling_mode": "cls"},
            },
            {"modes": ["cls"]},
        ),
        ({"modules.json": modules("Transformer", "Pooling", "Normalize"), POOLING: {}}, {}),
    ],
)
def test_other_settings(files, settings, tmp_path):
    assert_as_twin(tmp_path, files, **settings)


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({"modules.json": modules("Transformer", "Pooling", "Dense"), POOLING: {}}, "models.Dense"),
        ({"modules.json": modules("StaticEmbedding")}, "StaticEmbedding"),
        ({"modules.json": [{"type": "custom_st.Transformer"}]}, "custom_st.Transformer"),
        ({"modules.json": modules("Transformer")}, "no Pooling"),
        ({"modules.json": modules("Transformer", "Pooling")}, "there is no 1_Pooling/config.json"),
        ({"modules.json": [*modules("Transformer"), modules("Pooling")[0] | {"path": ".."}]}, "outside its folder"),
        ({POOLING: {"pooling_mode": ["mean", "median"]}}, "pooling_mode 'median'"),
        ({POOLING: {"pooling_mode_attention": True}}, "pooling_mode_attention"),
        ({POOLING: ["mean"]}, "1_Pooling/config.json is damaged"),
        ({SENTENCE: {"processing_kwargs": {"text": {"max_length": 4}}}}, "processing_kwargs"),
        ({SENTENCE: {"transformer_task": "fill-mask"}}, "fill-mask"),
        ({SENTENCE: {"max_seq_length": "long"}}, "max_seq_length 'long'"),
        ({PROMPTS: {"default_prompt_name": "title"}}, "'title'"),
        ({PROMPTS: {"model_type": "CrossEncoder"}}, "CrossEncoder"),
        ({"config.json": {"architectures": ["LlamaForCausalLM"]}}, "made to write text"),
    ],
)
def test_any_other_setting_is_refused_by_name(files, named, tmp_path):
    with pytest.raises(InputError, match=re.escape(named)):
        Embedding.named(write_model(tmp_path, files))


def test_any_other_network_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match="gives 'logits'"):
        Embedding.named(write_model(tmp_path / "a", output="logits"))
    with pytest.raises(InputError, match="the input 'pixels'"):
        Embedding.named(write_model(tmp_path / "b", extra_inputs=["pixels"]))

"""What a model's Sentence Transformers files say about turning a text into one vector.

A setting that would change the vectors is either followed or refused by name.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rankone._core.messages import InputError

MODULES = "modules.json"
POOLING = "1_Pooling/config.json"
PROMPTS = "config_sentence_transformers.json"
TOKENIZER_CONFIG = "tokenizer_config.json"
NETWORK_CONFIG = "config.json"
# The first of these that has any settings is used.
SENTENCE_CONFIGS = [
    f"sentence_{family}_config.json"
    for family in ("bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta", "xlnet")
]
# If a model has no file that could say, this much of a text is read, as all-MiniLM-L6-v2 does.
MOST_TOKENS = 256
# Tokenizers write a huge number for no limit.
NO_LIMIT = 10**9

# The older flags, in the order in which their vectors are joined, and each one's name as a `pooling_mode`.
POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
_POOLING_KEYS = {*POOLING_FLAGS, "pooling_mode", "include_prompt", "embedding_dimension", "word_embedding_dimension"}
# The first two are followed. The rest change only the speed, or apply only to searches for documents.
_SENTENCE_KEYS = {"max_seq_length", "do_lower_case", "unpad_inputs", "query_length", "document_length"}
# The only values of these that mean a plain model of text.
_PLAIN_VALUES = {
    "transformer_task": "feature-extraction",
    "modality_config": {"text": {"method": "forward", "method_output_name": "last_hidden_state"}},
    "module_output_name": "token_embeddings",
}
# A BERT tokenizer's own settings overrule these fields of the normaliser in tokenizer.json.
_BERT_FIELDS = {
    "do_lower_case": "lowercase",
    "strip_accents": "strip_accents",
    "tokenize_chinese_chars": "handle_chinese_chars",
}
_GENERIC_TOKENIZERS = ("PreTrainedTokenizerFast", "TokenizersBackend")

# Gives the path of one of a model's files, or None if it has no such file.
Find = Callable[[str], Path | None]
Config = dict[str, Any]


class UnusableError(InputError):
    """A model's files are damaged or incomplete, or ask for something that rankone does not do."""


@dataclass(frozen=True)
class Settings:
    """The `prompt` goes before each text. The vectors of the `poolings` are joined, and cut to any `most_width`."""

    poolings: tuple[str, ...]
    most_tokens: int | None
    prompt: str = ""
    pools_prompt: bool = True
    most_width: int | None = None
    lowers_case: bool = False
    cuts_from: str | None = None
    bert_fields: tuple[tuple[str, Any], ...] = ()
    takes_any_output: bool = False


def read_settings(find: Find) -> Settings:
    """Read a model's settings as Sentence Transformers does."""
    general = read_json(find, PROMPTS, dict)
    if general.get("model_type", "SentenceTransformer") != "SentenceTransformer":
        raise _unsupported("model_type", general["model_type"], PROMPTS)
    pooling_file = _pooling_file(find)
    pooling = read_json(find, pooling_file, dict)
    sentence = _sentence_config(find)
    tokenizer = read_json(find, TOKENIZER_CONFIG, dict)
    network = read_json(find, NETWORK_CONFIG, dict)
    if not pooling and "ForCausalLM" in str(network.get("architectures")):
        raise UnusableError("it is made to write text, and has no {file} to say how to pool it", file=POOLING)
    bert_fields = tuple((field, tokenizer[key]) for key, field in _BERT_FIELDS.items() if key in tokenizer)
    return Settings(
        poolings=_poolings(pooling, pooling_file),
        most_tokens=_count(sentence, "max_seq_length", SENTENCE_CONFIGS[0]) or _own_limit(tokenizer, network),
        prompt=_default_prompt(general),
        pools_prompt=bool(pooling.get("include_prompt", True)),
        most_width=_count(general, "truncate_dim", PROMPTS),
        lowers_case=bool(sentence.get("do_lower_case")),
        cuts_from=tokenizer.get("truncation_side") and str(tokenizer["truncation_side"]),
        bert_fields=() if tokenizer.get("tokenizer_class") in _GENERIC_TOKENIZERS else bert_fields,
    )


def read_first_recipe(find: Find) -> Settings:
    """Read the only two settings that the models of format 2 were fitted with. This must never change."""
    takes_first = read_json(find, POOLING, dict).get("pooling_mode_cls_token")
    most_tokens = read_json(find, SENTENCE_CONFIGS[0], dict).get("max_seq_length") or 256
    return Settings(("cls" if takes_first else "mean",), most_tokens, cuts_from="right", takes_any_output=True)


def read_json(find: Find, name: str, kind: type) -> Any:
    """Read a file that holds a dict or a list. Give an empty one if there is no such file."""
    path = find(name)
    if path is None:
        return kind()
    try:
        content = json.loads(path.read_bytes())
    except ValueError:
        content = None
    if not isinstance(content, kind):
        raise UnusableError("its {file} is damaged", file=name)
    return content


def _pooling_file(find: Find) -> str:
    """Check that the modules are a transformer, a pooling and any normalising. Name the pooling's file."""
    modules = read_json(find, MODULES, list)
    if not modules:
        return POOLING
    if not all(isinstance(module, dict) for module in modules):
        raise UnusableError("its {file} is damaged", file=MODULES)
    expected = ["Transformer", "Pooling", *["Normalize"] * len(modules)]
    for module, name in zip(modules, expected, strict=False):
        kind = str(module.get("type"))
        if not (kind.startswith("sentence_transformers.") and kind.endswith(f".{name}")):
            raise _unsupported("the module", kind, MODULES)
    if modules[0].get("path"):
        raise _unsupported("a transformer in the folder", modules[0]["path"], MODULES)
    if len(modules) < 2:
        raise UnusableError("its {file} lists no Pooling, so it gives no one vector for a text", file=MODULES)
    name = f"{modules[1].get('path')}/config.json"
    if find(name) is None:
        raise UnusableError("there is no {file}, which its {modules} calls for", file=name, modules=MODULES)
    return name


def _poolings(pooling: Config, file: str) -> tuple[str, ...]:
    for key in sorted(pooling.keys() - _POOLING_KEYS):
        if pooling[key]:
            raise _unsupported(key, pooling[key], file)
    flagged = [mode for flag, mode in POOLING_FLAGS.items() if pooling.get(flag)]
    named = pooling.get("pooling_mode", flagged or "mean")
    modes = named if named and isinstance(named, list) else [named]
    for mode in modes:
        if mode not in POOLING_FLAGS.values():
            raise _unsupported("pooling_mode", mode, file)
    return tuple(modes)


def _sentence_config(find: Find) -> Config:
    for name in SENTENCE_CONFIGS:
        config: Config = read_json(find, name, dict)
        for key, value in config.items():
            if value and key not in _SENTENCE_KEYS and value != _PLAIN_VALUES.get(key):
                raise _unsupported(key, value, name)
        if config:
            return config
    return {}


def _own_limit(tokenizer: Config, network: Config) -> int | None:
    """Give the most tokens that both the tokenizer and the network take, or None if neither has a limit."""
    limits = [tokenizer.get("model_max_length", tokenizer.get("max_len")), network.get("max_position_embeddings")]
    stated = [int(limit) for limit in limits if isinstance(limit, int | float) and 0 < limit < NO_LIMIT]
    return min(stated, default=None if network else MOST_TOKENS)


def _default_prompt(general: Config) -> str:
    name = general.get("default_prompt_name")
    if name is None:
        return ""
    prompts = general.get("prompts")
    # These two always exist, and are empty unless the model fills them.
    known = {"query": "", "document": ""} | (prompts if isinstance(prompts, dict) else {})
    if str(name) not in known:
        raise UnusableError("its {file} names the default prompt {name!r}, but has none such", file=PROMPTS, name=name)
    return str(known[str(name)] or "")


def _count(config: Config, key: str, file: str) -> int | None:
    value = config.get(key)
    if value is not None and not (isinstance(value, int) and value > 0):
        raise _unsupported(key, value, file)
    return value


def _unsupported(setting: str, value: Any, file: str) -> UnusableError:
    template = "its {file} has {setting} {value!r}, which rankone does not support. Choose another model"
    return UnusableError(template, file=file, setting=setting, value=value)

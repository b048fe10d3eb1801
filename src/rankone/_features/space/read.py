"""Read a space from a TOML file or a dict, and name any mistake in it. The result is saved in a table's setup."""

import difflib
import math
import os
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import combinations
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from rankone._core.messages import InputError, OptionError, naming
from rankone._core.types import Record
from rankone._features.space.descriptors import Descriptors, described_levels
from rankone._features.space.factors import usual_step
from rankone._features.space.space import Space
from rankone._tables.cells import category_key, name_key, tidy
from rankone._tables.formats.text import decode
from rankone._tables.table import find_columns

MOST_FACTORS = 50
LONGEST_FILE = 1_000_000
TRIED_RUNS = 20_000
_RULES = ("mixture", "limit", "forbid")


def read_space(given: Any) -> Record:
    """Check a space, and give it in the form that JSON can hold and `Space.of` takes."""
    if isinstance(given, Mapping):
        return _checked(given, Path())
    if not isinstance(given, str | os.PathLike):
        raise OptionError("space", "{option} takes a TOML file, or a dict of factors; got {given!r}.", given=given)
    path = Path(given).expanduser()
    if not path.is_file() or path.stat().st_size > LONGEST_FILE:
        raise OptionError("space", "{option} needs a TOML file of at most 1 MB, and {name} is none.", name=path)
    with naming(path):
        try:
            content = tomllib.loads(decode(path.read_bytes(), "utf-8")[0])
        except tomllib.TOMLDecodeError as error:
            advice = "Words need straight quotes, and so does a name with a space in it. Numbers take a decimal point."
            raise InputError("this is not valid TOML: {cause}. {advice}", cause=error, advice=advice) from None
        return _checked(content, path.parent) | {"source": str(path.absolute())}


def _checked(content: Mapping[str, Any], folder: Path) -> Record:
    rules = {name: _as_list(content[name]) for name in _RULES if name in content and _is_rule(content, name)}
    listed = {name: spec for name, spec in content.items() if name not in rules}
    if isinstance(listed.get("factors"), Mapping):
        if misshapen := [name for name in _RULES if name in listed]:
            raise InputError("each {name} goes under a heading [[{name}]] of its own.", name=misshapen[0])
        _refuse_others(listed, ("factors", *_RULES), "the space")
        listed = listed["factors"]
    if not 1 <= len(listed) <= MOST_FACTORS:
        raise InputError("a space needs 1 to {most} factors, under [factors].", most=MOST_FACTORS)
    if len({name_key(name) for name in listed} - {""}) < len(listed):
        raise InputError("each factor needs a name of its own, and case does not count.")
    descriptors: Descriptors = {}
    factors = {tidy(name): _factor(tidy(name), spec, folder, descriptors) for name, spec in listed.items()}
    limits = [_mixture(rule, f"mixture {k}", factors) for k, rule in enumerate(rules.get("mixture", ()), 1)]
    limits += [_limit(rule, f"limit {k}", factors) for k, rule in enumerate(rules.get("limit", ()), 1)]
    forbidden = [_forbidden(rule, f"forbid {k}", factors) for k, rule in enumerate(rules.get("forbid", ()), 1)]
    _give_usual_steps(factors, limits)
    saved = {"factors": factors, "limits": limits, "forbidden": forbidden, "descriptors": descriptors}
    _check_has_runs(Space.of(saved))
    return saved


def _is_rule(content: Mapping[str, Any], name: str) -> bool:
    """Tell the rules from a factor that happens to have their name."""
    value = content[name]
    if isinstance(value, Mapping):
        return "factors" in content or not {"min", "max", "levels", "descriptors"} & value.keys()
    return isinstance(value, list) and all(isinstance(rule, Mapping) for rule in value)


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | range | np.ndarray) else [value]


def _refuse_others(given: Mapping[str, Any], known: Collection[str], where: str) -> None:
    for key in given:
        if key not in known:
            close = difflib.get_close_matches(str(key), known, n=1)
            hint = "Did you mean {close[0]!r}?" if close else "It takes {known:list}."
            raise InputError(
                "{where} has {key!r}, which is not known. " + hint, where=where, key=key, close=close, known=list(known)
            )


def _number(value: Any, what: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not abs(float(value)) < 1e15:
        raise InputError("{what} must be a number, without quotes or a unit; got {value!r}.", what=what, value=value)
    return float(value)


def _factor(name: str, spec: Any, folder: Path, descriptors: Descriptors) -> Record:
    where = f"the factor {name!r}"
    if isinstance(spec, tuple) and len(spec) in (2, 3) and not any(isinstance(part, str) for part in spec):
        spec = dict(zip(("min", "max", "step"), spec, strict=False))
    elif isinstance(spec, range) and len(spec) > 1:
        spec = {"min": min(spec), "max": max(spec), "step": abs(spec.step)}
    elif hasattr(spec, "columns"):
        spec = {"descriptors": spec}
    elif not isinstance(spec, Mapping):
        spec = {"levels": spec}
    _refuse_others(spec, ("min", "max", "step", "log", "whole", "levels", "descriptors"), where)
    if not {"levels", "descriptors"} & spec.keys():
        return _range(spec, where)
    _refuse_others(spec, ("levels", "descriptors"), f"{where}, which has levels, also")
    if "descriptors" in spec:
        source = spec["descriptors"]
        descriptors[name] = described_levels(folder / source if isinstance(source, str | Path) else source)[1]
    levels = _as_list(spec["levels"]) if "levels" in spec else list(descriptors[name])
    if (
        name not in descriptors
        and levels
        and all(isinstance(level, Real) and not isinstance(level, bool) for level in levels)
    ):
        values = sorted({_number(level, f"each value of {name!r}") for level in levels})
        return {"low": values[0], "high": values[-1], "values": values, "is_log": is_geometric(np.array(values))}
    if not levels or not all(isinstance(level, str | Real | np.bool_) for level in levels):
        template = "{where} needs a list of levels, or a range such as {{min = 40, max = 120}}."
        raise InputError(template, where=where)
    keys = [category_key(level, ("",)) for level in levels]
    if len(set(keys) - {""}) < len(keys):
        raise InputError("{where} has a level that is empty, or is there twice. Case does not count.", where=where)
    if lacking := set(keys) - {category_key(level, ("",)) for level in descriptors.get(name, levels)}:
        names = [str(level) for level, key in zip(levels, keys, strict=True) if key in lacking]
        raise InputError("the descriptors of {name!r} have no row for {names:list}.", name=name, names=names)
    return {"levels": list(map(tidy, levels))}


def is_geometric(values: Any) -> bool:
    """Say whether some sorted numbers, such as 1, 2, 4, 8, are spaced more evenly on a log scale."""
    if len(values) < 3 or values[0] <= 0 or values[-1] < 5 * values[0]:
        return False
    even = np.linspace(0, 1, len(values))
    plain, logged = (np.abs((v - v[0]) / (v[-1] - v[0]) - even).mean() for v in (values, np.log(values)))
    return bool(logged < plain)


def _range(spec: Mapping[str, Any], where: str) -> Record:
    if not {"min", "max"} <= spec.keys():
        raise InputError("{where} needs both a min and a max, or else levels.", where=where)
    low, high = (_number(spec[end], f"the {end} of {where}") for end in ("min", "max"))
    if not low < high:
        raise InputError("{where} has a min of {low:g}, which is not under its max.", where=where, low=low)
    if not all(isinstance(spec.get(flag, False), bool) for flag in ("log", "whole")):
        raise InputError("in {where}, log and whole are true or false, without quotes.", where=where)
    if spec.get("log") and low <= 0:
        raise InputError("{where} is on a log scale, so its min must be above 0.", where=where)
    found: Record = {"low": low, "high": high, "is_log": spec.get("log", False)}
    if "step" in spec or spec.get("whole"):
        step = _number(spec.get("step", 1), f"the step of {where}")
        origin = float(math.ceil(low)) if spec.get("whole") else low
        if not (high - low) * 1e-9 < step <= (high - origin) * (1 + 1e-9) or (spec.get("whole") and step % 1):
            raise InputError("{where} has a step of {step:g}, which does not fit its range.", where=where, step=step)
        found |= {"step": step, "origin": origin}
    return found


def _factor_named(name: Any, factors: Record, where: str, *, is_number: bool) -> str:
    found = find_columns(factors, [str(name)])[0]
    if found is None:
        _refuse_others({name: None}, list(factors), where)
    if is_number and "levels" in factors[found]:
        raise InputError("{where} adds up {name!r}, which is a category.", where=where, name=name)
    return str(found)


def _mixture(rule: Mapping[str, Any], where: str, factors: Record) -> Record:
    _refuse_others(rule, ("of", "total"), where)
    if len(_as_list(rule.get("of", []))) < 2 or "total" not in rule:
        raise InputError('{where} needs its parts and their sum, as in of = ["a", "b"] and total = 100.', where=where)
    return _limit({"sum": rule["of"], "equals": rule["total"]}, where, factors)


def _limit(rule: Mapping[str, Any], where: str, factors: Record) -> Record:
    _refuse_others(rule, ("sum", "at_least", "at_most", "equals"), where)
    terms = rule.get("sum", ())
    pairs = list(terms.items()) if isinstance(terms, Mapping) else [(name, 1) for name in _as_list(terms)]
    weights = {
        _factor_named(name, factors, where, is_number=True): _number(weight, f"a weight in {where}")
        for name, weight in pairs
    }
    if len(weights) < len(pairs):
        raise InputError("{where} names a factor twice.", where=where)
    ends = {"low": rule.get("equals", rule.get("at_least")), "high": rule.get("equals", rule.get("at_most"))}
    ends = {side: _number(end, f"the end of {where}") for side, end in ends.items() if end is not None}
    if not any(weights.values()) or not ends or ("equals" in rule and len(rule) > 2):
        raise InputError("{where} needs a sum of factors; and at_least, at_most, both, or else equals.", where=where)
    if ends.get("low", -math.inf) > ends.get("high", math.inf):
        raise InputError("in {where}, at_least is over at_most.", where=where)
    return {"name": where, "weights": weights, **ends}


def _forbidden(rule: Mapping[str, Any], where: str, factors: Record) -> Record:
    if not rule:
        raise InputError("{where} names no factor.", where=where)
    conditions: Record = {}
    for given, wanted in rule.items():
        name = _factor_named(given, factors, where, is_number=False)
        what = f"{name!r} in {where}"
        if "levels" in factors[name]:
            levels = {category_key(level, ("",)): level for level in factors[name]["levels"]}
            for level in _as_list(wanted):
                if category_key(level, ("",)) not in levels:
                    _refuse_others({str(level): None}, factors[name]["levels"], what)
            conditions[name] = [levels[category_key(level, ("",))] for level in _as_list(wanted)]
        elif isinstance(wanted, Mapping | tuple):
            ends = wanted if isinstance(wanted, Mapping) else dict(zip(("min", "max"), wanted, strict=False))
            _refuse_others(ends, ("min", "max"), what)
            conditions[name] = {end: _number(value, what) for end, value in ends.items()}
            if conditions[name].get("min", -math.inf) > conditions[name].get("max", math.inf):
                raise InputError("{what} has a min that is over its max.", what=what)
        elif "low" in factors[name] and len(_as_list(wanted)) == 2:
            template = "{what} could be a range or two values. For a range, give a min and a max; or write two rules."
            raise InputError(template, what=what)
        else:
            conditions[name] = [_number(value, what) for value in _as_list(wanted)]
    return conditions


def _give_usual_steps(factors: Record, limits: list[Record]) -> None:
    """Give each range a step. The parts of a mixture share the finest, so that they can add up."""
    stepless = {name: spec for name, spec in factors.items() if spec.keys() == {"low", "high", "is_log"}}
    steps = {name: usual_step(spec["low"], spec["high"]) for name, spec in stepless.items() if not spec["is_log"]}
    for limit in limits:
        parts = [name for name in limit["weights"] if name in steps and limit.get("low") == limit.get("high")]
        finest = min((steps[name] for name in parts), default=1.0)
        while parts and abs(math.remainder(limit["low"], finest)) > 1e-6 * finest > 1e-12:
            finest = float(f"{finest / 10:.0e}")
        steps |= dict.fromkeys(parts, finest)
    for name, step in steps.items():
        factors[name]["step"] = step


def _check_has_runs(space: Space) -> None:
    """Refuse a space in which no run keeps every rule, and name the fewest rules that clash."""
    random = np.random.default_rng(0)
    if not (space.limits or space.forbidden) or len(space.sample(500, random)):
        return
    groups = [*combinations(space.limits, 1), *combinations(space.limits, 2), space.limits]
    for limits in filter(None, groups):
        if replace(space, limits=limits).exact_run() is None:
            names = " and ".join(limit.name for limit in limits)
            raise InputError("no run in the factors' ranges, and on their steps, keeps {names}.", names=names)
    if not len(space.sample(TRIED_RUNS, random)):
        is_forbidden = space.forbidden and len(replace(space, forbidden=()).sample(TRIED_RUNS, random))
        cause = "is allowed by the rules under forbid" if is_forbidden else "keeps the limits with the values listed"
        raise InputError("of {count:,} runs that were tried, none {cause}.", count=TRIED_RUNS, cause=cause)

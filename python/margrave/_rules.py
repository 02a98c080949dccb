"""What each parameter may be."""

import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from margrave import _core


class InvalidParameterError(ValueError, TypeError):
    """A parameter has the wrong type or value. As scikit-learn's, it is both kinds of error."""


class Rule(NamedTuple):
    wanted: str
    holds: Callable[[Any], bool]

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(f"{self.wanted} or {other.wanted}", lambda v: self.holds(v) or other.holds(v))


def words(*choices: str) -> Rule:
    wanted = f"one of {', '.join(map(repr, choices))}" if len(choices) > 1 else repr(choices[0])
    return Rule(wanted, lambda value: isinstance(value, str) and value in choices)


def number(wanted: str, holds: Callable[[float], bool]) -> Rule:
    return Rule(wanted, lambda value: isinstance(value, Real) and bool(holds(float(value))))


def integer(least: int, below: int = 2**63) -> Rule:
    return Rule(
        f"an integer from {least} up to {below - 1}",
        lambda value: isinstance(value, Integral) and least <= int(value) < below,
    )


def instance(wanted: str, kind: Any) -> Rule:
    return Rule(wanted, lambda value: isinstance(value, kind))


NONE = instance("None", type(None))
BOOLEAN = instance("a boolean", bool | np.bool_)
TEXT = instance("a string", str)
CALLABLE = Rule("a callable", callable)
POSITIVE = number("a finite number above 0", lambda value: 0 < value < math.inf)
NOT_NEGATIVE = number("a finite number from 0 up", lambda value: 0 <= value < math.inf)
SEED = integer(0, 2**64) | instance("a RandomState", np.random.RandomState) | NONE
JOBS = instance("an integer", Integral) | NONE


def _of_option(option: _core.ModelOption) -> Rule:
    kinds = [words(*option.words).wanted if option.words else None, option.range]
    rule = Rule(" or ".join(filter(None, kinds)), option.accepts)
    return rule if option.has_default or option.is_switch else rule | NONE


#: For one value of each option of a model.
OPTIONS = {option.name: _of_option(option) for option in _core.OPTIONS}


def check(owner: str, values: Mapping[str, Any], rules: Mapping[str, Rule]) -> None:
    for name, value in values.items():
        if name in rules and not rules[name].holds(value):
            raise InvalidParameterError(
                f"The {name!r} parameter of {owner} must be {rules[name].wanted}. "
                f"Got {value!r} instead."
            )

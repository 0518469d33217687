"""An expression as the PyTorch calls that a user would write for it.

It has its own parser, so that the check against PyTorch also checks Hone's.
"""

import operator
import re
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import torch
import torch.nn.functional as F

Value: TypeAlias = torch.Tensor | float
Formula = Callable[[dict[str, Value]], Value]
Operation = Callable[..., Any]

TOKEN = re.compile(r"[\d.]+(?:[eE][-+]?\d+)?|\w+|[<>=!]=|&&|\|\||\S")


def on_tensors(function: Operation) -> Operation:
    return lambda *values: function(*(torch.as_tensor(value) for value in values))


def truth(function: Operation) -> Operation:
    """As a number, since PyTorch's booleans do not subtract."""
    return lambda *values: function(*values) * 1.0


INFIXES: list[dict[str, Operation]] = [  # loosest first
    {"||": truth(lambda a, b: (a != 0) | (b != 0))},
    {"&&": truth(lambda a, b: (a != 0) & (b != 0))},
    {"==": truth(operator.eq), "!=": truth(operator.ne)},
    {
        "<": truth(operator.lt),
        "<=": truth(operator.le),
        ">": truth(operator.gt),
        ">=": truth(operator.ge),
    },
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": operator.truediv, "%": operator.mod},
]
PREFIXES: dict[str, Operation] = {
    "-": operator.neg,
    "+": operator.pos,
    "!": truth(lambda a: a == 0),
}
# The others have their names in torch.
FUNCTIONS: dict[str, Operation] = {
    "min": torch.minimum,
    "max": torch.maximum,
    "ceil_div": lambda a, b: torch.ceil(a / b),
    "gelu": F.gelu,
    "gelu_tanh": partial(F.gelu, approximate="tanh"),
    "silu": F.silu,
}


def applied(operation: Operation, *arguments: Formula) -> Formula:
    return lambda names: operation(*(argument(names) for argument in arguments))


class Parser:
    """For text that tune-bench has accepted."""

    def __init__(self, text: str) -> None:
        self.tokens = ["", *reversed(TOKEN.findall(text))]

    def take(self, symbol: str) -> bool:
        return self.tokens[-1] == symbol and bool(self.tokens.pop())

    def choice(self) -> Formula:
        condition = self.infixes(0)
        if not self.take("?"):
            return condition
        chosen = self.choice()
        self.take(":")
        where = on_tensors(lambda test, yes, no: torch.where(test != 0, yes, no))
        return applied(where, condition, chosen, self.choice())

    def infixes(self, level: int) -> Formula:
        if level == len(INFIXES):
            return self.operand()
        left = self.infixes(level + 1)
        while self.tokens[-1] in INFIXES[level]:
            left = applied(INFIXES[level][self.tokens.pop()], left, self.infixes(level + 1))
        return left

    def arguments(self) -> list[Formula]:
        found = [self.choice()]
        while self.take(","):
            found.append(self.choice())
        self.take(")")
        return found

    def operand(self) -> Formula:
        token = self.tokens.pop()
        if token in PREFIXES:
            return applied(PREFIXES[token], self.operand())
        if token == "(":
            return self.arguments()[0]
        if self.take("("):
            function = FUNCTIONS.get(token) or getattr(torch, token)
            return applied(on_tensors(function), *self.arguments())
        if token[0].isalpha():
            return lambda names: names[token]
        number = float(token)
        return lambda _: number


def formula(text: str) -> Formula:
    return Parser(text).choice()

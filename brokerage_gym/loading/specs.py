"""Agents as text: `target` or `target(name=value, ...)`, and lists of them."""

import ast
import os
import re
from typing import Any

from brokerage_gym.agents.catalogue import AGENT_NAMES
from brokerage_gym.basics.checks import InputError

_CALL = re.compile(r"(?P<target>.+?)\((?P<arguments>[^()]*=.*|)\)")


class Unquoted(str):
    """An argument that was written without quotes. As in a shell, it may be a pattern."""


def agent_label(spec: Any) -> str:
    if isinstance(spec, list | tuple):
        return "+".join(dict.fromkeys(map(agent_label, spec)))
    if isinstance(spec, str | os.PathLike):
        return str(os.fspath(spec))
    return str(getattr(spec, "__name__", type(spec).__name__))


def is_built_in(spec: Any) -> bool:
    """Whether the package alone decides how `spec` plays."""
    call = _CALL.fullmatch(spec.strip()) if isinstance(spec, str) else None
    return isinstance(spec, str) and (call["target"] if call else spec.strip()) in AGENT_NAMES


def split_specs(text: str) -> list[str]:
    """Split at the commas that are not inside brackets."""
    parts, depth = [""], 0
    for character in text:
        depth += (character in "([{") - (character in ")]}")
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts if part.strip()]


def parse_spec(text: str) -> tuple[str, dict[str, Any]]:
    """The target and its arguments. A value is a Python literal, or else plain text."""
    call = _CALL.fullmatch(text.strip())
    if call is None:
        if text.rstrip().endswith(")"):
            raise InputError(f"give the arguments of {text!r} by name, as in 'etc(exploration=50)'")
        return text.strip(), {}
    kwargs = {}
    for argument in split_specs(call["arguments"]):
        name, has_value, value = (part.strip() for part in argument.partition("="))
        if not has_value or not name.isidentifier():
            raise InputError(f"the argument {argument!r} of {call['target']} must look like name=value")
        try:
            kwargs[name] = ast.literal_eval(value)
        except (ValueError, SyntaxError):
            kwargs[name] = {"true": True, "false": False}.get(value, Unquoted(value))
    return call["target"], kwargs

"""The TeX of everyday sums, on one line. A formula with anything else in it stays as it was written."""

import re

from staffroom.terminal.conventions import table

_TEX = table("tex")
FORMULA = re.compile(_TEX["formula"])
_DELIMITERS = re.compile(r"^(\$\$?|\\[\[(])|(\$\$?|\\[\])])$")
_TOKEN = re.compile(rf"\\(?:{'|'.join(_TEX['words'])})\{{[^{{}}]*\}}|\\[A-Za-z]+|\\.|.", re.DOTALL)
_RAISED = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")


def in_one_line(written: str) -> str:
    source = " ".join(_DELIMITERS.sub("", written).split())
    tokens = ["}", *reversed(_TOKEN.findall(source))]
    try:
        line = _group(tokens)
    except LookupError, RecursionError:
        return source
    return source if tokens else " ".join(line.split())


def _group(tokens: list[str]) -> str:
    """`tokens` is a stack, with the next one last."""
    parts = []
    while tokens[-1] != "}":
        parts.append(_atom(tokens))
    tokens.pop()
    return "".join(parts)


def _atom(tokens: list[str]) -> str:
    match token := tokens.pop():
        case "{":
            return _group(tokens)
        case "\\boxed":
            return _atom(tokens)
        case "\\frac" | "\\dfrac" | "\\tfrac":
            return f"({_operand(tokens)}/{_operand(tokens)})"
        case "\\sqrt" if tokens[-1] != "[":
            return f"√{_operand(tokens)}"
        case "^":
            power = _operand(tokens)
            return power.translate(_RAISED) if re.fullmatch(r"-?[0-9]+|°", power) else f"^{power}"
        case "_":
            return f"_{_operand(tokens)}"
    if words := re.fullmatch(r"\\\w+\{(.*)\}", token):
        return re.sub(r"\\(?=\W)", "", words[1])
    return str(_TEX["signs"][token[1:]]) if token.startswith("\\") else token


def _operand(tokens: list[str]) -> str:
    while tokens[-1] == " ":
        tokens.pop()
    text = _atom(tokens).strip()
    return text if re.fullmatch(r"-?[\d.,]+|.", text) else f"({text})"

"""Rewrites a formula's LaTeX so that it can break across lines. Neither TeX nor a browser breaks
inside a fraction, a root, a group or a pair of stretched brackets."""

import re

_TOKEN = re.compile(r"\\(?:left|right)(?![a-z])\s*(?:\\[a-zA-Z]+|\\?.)|\\[a-zA-Z]+|\\.|.", re.S)
_SILENT = (r"\mathrm", r"\operatorname", r"\text", r"\hat", r"\bar", r"\begin", r"\end", " ", "_")
_WIDE = dict.fromkeys(("+", "-", "=", "<", ">", r"\leq", r"\geq", r"\le", r"\log", r"\sum"), 1.35)
_WIDE |= dict.fromkeys(
    (r"\max", r"\min", r"\wedge", r"\vee", r"\sqrt", r"\preceq", r"\succeq"), 1.5
)
_ENDS_IN_A_NAME = re.compile(r"(?:(?<![\\a-zA-Z])[a-zA-Z]|\\(?:Gamma|omega|beta|kappa))\s*$")
# TeX itself breaks only after an operator.
_BREAK = re.compile(r"(?<!\\left)[(),] |} (?=\\)| (?=\\mathrm)")
_LINE, _LONGEST_PIECE = 31.6, 22.5  # ems, of an article's 34.5

Node = str | list["Node"]
"""A token, or a group with its two delimiters first and last."""


def width(latex: str) -> float:
    """About how many ems the formula takes on one line."""
    return _width(_parsed(latex))


def loosened(latex: str, most: float) -> str:
    """An equal formula, in which no fraction, root or bracket is wider than `most` ems."""
    return _loosened(_parsed(latex), most)


def within_the_line(equation: str, share: float = 0.98) -> str:
    """A long equation is set as a paragraph, in which TeX breaks it. It has this much of a line."""
    if width(equation) <= share * _LINE:
        return equation
    paragraph = rf"\parbox[t]{{{share}\linewidth}}{{\raggedright\hangindent2em"
    loose = _BREAK.sub(r"\g<0>\\allowbreak ", loosened(equation, share * _LONGEST_PIECE))
    return rf"{paragraph}\lineskip4pt\lineskiplimit2pt $\displaystyle {loose}$}}"


def _parsed(latex: str) -> list[Node]:
    stack: list[list[Node]] = [[]]
    for token in _TOKEN.findall(latex):
        if token == "{" or re.match(r"\\left(?![a-z])", token):
            stack.append([token])
        elif (token == "}" or re.match(r"\\right(?![a-z])", token)) and len(stack) > 1:
            group = [*stack.pop(), token]
            stack[-1].append(group)
        else:
            stack[-1].append(token)
    return [node for level in stack for node in level]


def _width(nodes: list[Node]) -> float:
    total, rest = 0.0, iter(nodes)
    for node in rest:
        if isinstance(node, list):
            total += _width(node[1:-1]) + (node[0] != "{") * 1.1
        elif node == r"\frac":
            total += 0.4 + max(_width([next(rest, "")]), _width([next(rest, "")]))
        elif node == "^":
            total += 0.7 * _width([next(rest, "")])
        elif node not in _SILENT:
            total += _WIDE.get(node, 0.58)
    return total


def _written(node: Node) -> str:
    return node if isinstance(node, str) else "".join(map(_written, node))


def _can_lose_braces(nodes: list[Node], i: int) -> bool:
    """Only a function's bracketed argument or the inside of a bracket is known not to need them."""
    group = nodes[i]
    is_bracketed = len(group) == 3 and isinstance(group[1], list) and group[1][0] != "{"
    return len(nodes) == 1 or (is_bracketed and nodes[i - 1 : i] != ["]"])


def _loosened(nodes: list[Node], most: float) -> str:
    def inside(group: Node) -> str:
        return _loosened(list(group[1:-1]), most)

    parts: list[str] = []
    i = 0
    while i < len(nodes):
        node = nodes[i]
        takes = 2 if node == r"\frac" else 1 if node in (r"\sqrt", "^", "_", *_SILENT[:-2]) else 0
        whole = nodes[i : i + 1 + takes]
        i += len(whole)
        is_plain = len(whole) > takes and all(isinstance(each, list) for each in whole[1:])
        # After a letter, a bracket would read as that function's argument.
        times = r"\cdot " if _ENDS_IN_A_NAME.search("".join(parts)) else ""
        if _width(whole) <= most or not is_plain:
            parts.append(_written(whole))
        elif node == r"\frac" and _width(whole[2:]) <= most:
            parts.append(rf"\frac{{1}}{_written(whole[2])} ({inside(whole[1])})")
        elif node == r"\frac":
            above = "" if inside(whole[1]) == "1" else f"({inside(whole[1])}) "
            parts.append(f"{times}{above}({inside(whole[2])})^{{-1}}")
        elif node == r"\sqrt":
            parts.append(f"{times}({inside(whole[1])})^{{1/2}}")
        elif isinstance(node, str) or (node[0] == "{" and not _can_lose_braces(nodes, i - 1)):
            parts.append(_written(whole))
        else:
            ends = (re.sub(r"^(\\left|\\right|[{}])\.?", "", str(e)) for e in (node[0], node[-1]))
            parts.append(f" {inside(node)} ".join(ends))
    return "".join(parts)

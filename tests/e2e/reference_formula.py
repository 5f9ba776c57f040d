"""What a formula should give. Python's own parser reads it, and NumPy works it out."""

import ast

import numpy as np

FUNCTION_NAMES = """where abs sqrt exp log log10 sin cos arctan2 hypot minimum maximum clip floor
ceil round isnan isfinite"""
FUNCTIONS = {name: getattr(np, name) for name in FUNCTION_NAMES.split()}
OPERATORS = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.BitAnd: np.logical_and,
    ast.BitOr: np.logical_or,
    ast.Invert: np.logical_not,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}


def names_in(text):
    return {node.id for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Name)}


def built_in_names(shape):
    """All but `v`. Indices are arrays that broadcast, and the rest are Python's numbers."""
    names = {"pi": np.pi, "nan": np.nan, "inf": np.inf}
    for after, (name, length) in enumerate(zip("xyz", shape[::-1])):
        names[name] = np.arange(length, dtype=float).reshape([-1] + [1] * after)
        names["n" + name] = float(length)
    return names


def evaluate_formula(text, names, apply):
    """`apply(function, arguments)` does each operation, unless all of its arguments are numbers."""

    def call(function, *arguments):
        if all(isinstance(argument, float) for argument in arguments):
            return float(function(*arguments))
        return apply(function, arguments)

    def value(node):
        match node:
            case ast.Constant():
                return float(node.value)
            case ast.Name():
                return names[node.id]
            case ast.UnaryOp():
                return call(OPERATORS[type(node.op)], value(node.operand))
            case ast.BinOp():
                return call(OPERATORS[type(node.op)], value(node.left), value(node.right))
            case ast.Call():
                return call(FUNCTIONS[node.func.id], *map(value, node.args))
        sides, result = [value(side) for side in (node.left, *node.comparators)], 1.0
        for op, left, right in zip(node.ops, sides, sides[1:]):
            result = call(np.logical_and, result, call(OPERATORS[type(op)], left, right))
        return result

    with np.errstate(all="ignore"):
        return value(ast.parse(text, mode="eval").body)


def formula_in_type(text, data, dtype, **sources):
    """The result with every array held in the working type, where true is 1."""

    def apply(function, arguments):
        return np.asarray(function(*(np.asarray(a, dtype) for a in arguments)), dtype)

    result = evaluate_formula(text, built_in_names(data.shape) | sources | {"v": data}, apply)
    return np.broadcast_to(np.asarray(result, dtype), data.shape)

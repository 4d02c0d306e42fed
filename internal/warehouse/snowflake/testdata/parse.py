"""Reads a JSON list of statements, and prints for each why sqlglot does not understand it, or ""."""

import json
import sys

import sqlglot
from sqlglot import exp


def objection(statement):
    try:
        trees = sqlglot.parse(statement, read="snowflake")
    except sqlglot.errors.SqlglotError as error:
        return f"refused: {error}"
    if len(trees) != 1 or trees[0] is None:
        return "refused: not one statement"
    # sqlglot keeps what it does not know as a Command, also inside a statement that it knows.
    if trees[0].find(exp.Command):
        return "opaque: kept as a Command"
    # It also takes a bare expression, so an unknown keyword can pass for a column or a type.
    if isinstance(trees[0], (exp.Alias, exp.Condition)):
        return f"opaque: read as an expression, {type(trees[0]).__name__}"
    return ""


json.dump([objection(statement) for statement in json.load(sys.stdin)], sys.stdout)

#!/usr/bin/env python3
"""Reproduces a close's checksums from the source, as docs/close.md describes them, without Tidemark.

usage: checksum.py EVIDENCE.json CONNECTION     (set MASK_KEY if columns are masked)

It runs the evidence's SQL through psql, so read that first. It exits 4 if a checksum differs.
"""
import hashlib, hmac, json, math, os, re, subprocess, sys
from decimal import Decimal

SESSION = """SET default_transaction_read_only = on; SET client_encoding = 'UTF8'; SET TimeZone = 'UTC';
    SET DateStyle = 'ISO, YMD'; SET IntervalStyle = iso_8601; SET extra_float_digits = 3; SET bytea_output = hex;
    SET standard_conforming_strings = on"""
COPY_ESCAPES = {b"b": b"\b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t", b"v": b"\v", b"\\": b"\\"}


def trimmed(text):
    return text.rstrip("0").rstrip(".") if "." in text else text


def plain(number):
    return trimmed(format(number, "f")) if number else "0"


def scientific(number, exponent_format):
    digits, exponent = format(number, "e").split("e")
    return trimmed(digits) + "e" + format(int(exponent), exponent_format)


def double(text):
    value = float(text)
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else repr(value)
    number = Decimal(repr(value))
    return plain(number) if value == 0 or 1e-6 <= abs(value) < 1e21 else scientific(number, "+03d")


class JSONText(str):
    """A number or an object that is canonical already."""


on_snowflake = False  # which prints a double in JSON with 16 digits


def is_short(number):
    if number and abs(number.adjusted()) >= 40:
        return False
    whole, _, fraction = plain(number).lstrip("-0").partition(".")
    return len(fraction) <= 37 and len(whole + fraction) <= 38


def json_number(text):
    number = Decimal(text)
    if not is_short(number) or "e" in text.lower():
        if Decimal(repr(float(text))) != number:
            raise ValueError("a double does not give it back")
        if on_snowflake:
            rounded = "%.15e" % float(text)
            number = Decimal(rounded if math.isinf(float(rounded)) else repr(float(rounded)))
    return JSONText(plain(number) if is_short(number) else scientific(number, "d"))


def json_object(pairs):
    members = {json_text(key)[1:-1].encode(): json_text(key) + ":" + json_text(value) for key, value in pairs}
    if len(members) < len(pairs):
        raise ValueError("a duplicate key")
    return JSONText("{" + ",".join(members[key] for key in sorted(members)) + "}")


def json_text(value):
    if isinstance(value, list):
        return "[" + ",".join(map(json_text, value)) + "]"
    return value if isinstance(value, JSONText) else json.dumps(value, ensure_ascii=False)


def document(text):
    depth = 0
    for token in re.findall(r'"(?:[^"\\]|\\.)*"|[][{}]', text):
        depth += (token in "[{") - (token in "]}")
        if depth > 1000:
            raise ValueError("too many levels")
    return json_text(json.loads(text, parse_int=json_number, parse_float=json_number, object_pairs_hook=json_object))


CANONICAL = {
    **dict.fromkeys(["smallint", "integer", "bigint", "decimal"], lambda text: plain(Decimal(text))),
    **dict.fromkeys(["text", "date", "boolean"], str),
    "real": double, "double": double, "bytes": str.lower, "uuid": str.lower, "json": document,
    "time": trimmed, "timestamp": trimmed, "timestamptz": lambda text: trimmed(text.removesuffix("+00")),
}


def canonical(cell, kind, masked):
    if cell == b"\\N":
        return None
    cell = re.sub(rb"\\(.)", lambda escape: COPY_ESCAPES[escape[1]], cell)
    if masked:
        return hmac.new(os.environb[b"MASK_KEY"], cell, "sha256").hexdigest().encode()
    if kind in ("text", "json") and len(cell) > 128 << 20:
        return None
    try:
        return CANONICAL[kind.split("(")[0]](cell.decode()).encode()
    except ValueError:  # It does not fit.
        return None


def checksum(table, connection):
    scope, total = table["scope"], 0
    masked = [column in scope.get("masked", []) for column in scope["columns"]]
    if any(masked) and "MASK_KEY" not in os.environ:
        sys.exit(f"{table['table']} has masked columns: set MASK_KEY")
    copy = f"COPY ({table['statements']['source'][0]}\n) TO STDOUT"
    command = ["psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-d", connection, "-c", SESSION, "-c", copy]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as psql:
        for line in psql.stdout:
            row = hashlib.sha256()
            for cell in map(canonical, line[:-1].split(b"\t"), scope["types"], masked):
                row.update(b"\xff" * 4 if cell is None else len(cell).to_bytes(4, "big") + cell)
            total += int.from_bytes(row.digest()[:16], "big")
    if psql.returncode:
        sys.exit("psql failed")
    return format(total % 2**128, "032x")


def main(path, connection):
    global on_snowflake
    sys.setrecursionlimit(10_000)
    with open(path, encoding="utf-8") as file:
        evidence = json.load(file)["evidence"]
    if evidence["format"] != 2:
        sys.exit("this script reads evidence of format 2")
    status = 0
    for table in evidence.get("members", [evidence]):
        on_snowflake = table["target"] == "Snowflake"
        found, stated = checksum(table, connection), table["checksum"]["source"]
        print(table["table"], found, "is the close's checksum" if found == stated else "DIFFERS from " + stated)
        status = status if found == stated else 4
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)

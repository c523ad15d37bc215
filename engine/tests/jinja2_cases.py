"""Prints seeded templates and data, each with what Jinja2 makes of it. Usage: jinja2_cases.py COUNT"""

import json
import random
import re
import sys

import jinja2

# A word in capitals stands for an expression of that kind. The first few of each need no other.
# Fractions are quarters and eighths, on which binary and decimal arithmetic agree.
GRAMMAR = {
    "TEXT": [
        "data.name", "data.note", "data.owner.login", "'a b'", "'-'", "''", "'Zoë'", "'a'",
        "TEXT|upper", "TEXT|lower", "TEXT|capitalize", "TEXT|title", "TEXT|trim", "TEXT|trim('a ')", "TEXT|reverse",
        "TEXT|replace(TEXT, TEXT)", "TEXT|replace('a', TEXT, SMALL)", "TEXT.replace(' ', TEXT)", "TEXT|urlencode",
        "TEXT.strip()", "TEXT.lstrip('ab')", "TEXT.rstrip()", "TEXT.title()", "TEXT.upper()", "TEXT.capitalize()",
        "TEXT[SMALL:]", "TEXT[:SMALL]", "TEXT[SMALL:SMALL:STEP]", "TEXT[::STEP]", "TEXT[SMALL]|default('?')",
        "TEXT ~ TEXT", "TEXT ~ WHOLE", "TEXT + TEXT", "TEXT * SMALL", "WHOLE|string", "TEXT|default(TEXT, true)",
        "data.missing|default(TEXT)", "data.owner.get(KEY, TEXT)", "TEXTS|join(TEXT)", "TEXT.join(TEXTS)", "WHOLES|join",
        "ROWS|join(',', attribute='sku')", "TEXTS|first|default('')", "TEXTS|last|default('')", "TEXTS|max|default('')",
        "TEXT if FLAG else TEXT", "TEXT or TEXT", "TEXT and TEXT", "{'a': TEXT, 'a b': TEXT}.get(TEXT, 'none')",
        "TEXT|truncate(8, true)", "TEXT|truncate(6, false, '..', 0)", "TEXT|indent(2, true)", "data.owner|urlencode",
        "'%s: %5d' % (TEXT, WHOLE)", "'%-6s|%+04d%%'|format(TEXT, WHOLE)", "'%.2f'|format(FRACTION|abs)",
        "'{} {:>7} {{}}'.format(WHOLE, TEXT)", "'{1:*^9}{0:,}'.format(WHOLE * 1000, TEXT)", "'{:,.1f}'.format(FRACTION|abs)",
    ],
    "WHOLE": [
        "data.count", "data.cents", "0", "3", "-7", "100",
        "WHOLE + WHOLE", "WHOLE - WHOLE", "WHOLE * WHOLE", "WHOLE // STEP", "WHOLE % STEP", "-WHOLE", "SMALL ** 2",
        "TEXT|length", "TEXTS|length", "ROWS|count", "WHOLES|sum", "ROWS|sum(attribute='n')", "FRACTION|int", "WHOLE|abs",
        "TEXT|int(5)", "WHOLE|string|int", "WHOLES|min|default(0)", "WHOLE|round(-1)", "WHOLES[SMALL]|default(1)",
        "{1: WHOLE, 3: 4}[SMALL]|default(0)",
    ],
    "FRACTION": [
        "data.price", "0.5", "-2.25", "3.0",
        "FRACTION + WHOLE", "FRACTION - FRACTION", "FRACTION * SMALL", "WHOLE / 4", "FRACTION / -2", "FRACTION // STEP",
        "FRACTION % STEP", "FRACTION|round", "FRACTION|round(1)", "FRACTION|round(0, 'ceil')", "FRACTION|abs",
        "FRACTION|round(method='floor')", "WHOLE|float", "'1.50'|float", "ROWS|sum('price', 0.0)",
    ],
    "FLAG": [
        "data.paid", "true", "false",
        "not FLAG", "FLAG and FLAG", "FLAG or FLAG", "WHOLE < WHOLE", "FRACTION >= WHOLE", "TEXT == TEXT", "TEXT > TEXT",
        "TEXT in TEXT", "TEXT not in TEXTS", "WHOLE in WHOLES", "KEY in data.owner", "TEXTS == TEXTS", "WHOLE is odd",
        "TEXT.startswith(TEXT)", "TEXT.endswith(('a', TEXT))", "WHOLE is divisibleby(3)", "FRACTION is integer",
        "TEXT is string", "WHOLE is number", "data.owner is mapping", "data.owner.get(KEY) is none",
    ],
    "TEXTS": [
        "data.tags", "['b', 'A', 'b']", "[]",
        "TEXT.split()", "TEXT.split('a')", "TEXT.split(' ', SMALL)", "TEXT.split(none, SMALL)", "TEXT.splitlines()", "TEXT|list",
        "data.owner.keys()|list", "data.owner.values()|list", "TEXTS[SMALL:SMALL]", "TEXTS[SMALL::STEP]", "TEXTS + [TEXT]",
        "TEXTS|map('upper')|list", "TEXTS|map('replace', 'a', TEXT)|list", "TEXTS|select|list", "TEXTS|reject('eq', TEXT)|list",
        "TEXTS|sort", "TEXTS|sort(reverse=true, case_sensitive=true)", "TEXTS|unique|list", "TEXTS|reverse|list",
        "ROWS|map(attribute='sku')|list", "ROWS|map(attribute='gift.note', default=TEXT)|list",
        "data.owner|dictsort|map('first')|list", "data.owner|items|map('join', '=')|list",
        "data.owner.items()|sort|map('first')|list",
    ],
    "WHOLES": [
        "[3, -1, 2]", "range(4)|list", "[]",
        "range(SMALL, SMALL, STEP)|list", "ROWS|map(attribute='n')|list", "WHOLES|select('even')|list", "WHOLES|sort",
        "WHOLES|select('>', WHOLE)|list", "[WHOLE, WHOLE]", "WHOLES * SMALL", "TEXTS|map('length')|list",
    ],
    "ROWS": [
        "data.rows", "data.rows", "data.rows",
        "ROWS|selectattr('n')|list", "ROWS|selectattr('sku', 'in', TEXTS)|list", "ROWS|rejectattr('n', 'lt', WHOLE)|list",
        "ROWS|selectattr('gift', 'defined')|list", "ROWS|sort(attribute='price')", "ROWS|unique(attribute='n')|list", "ROWS[1:]",
        "ROWS|sort(attribute='n,sku')",
    ],
    "SMALL": ["0", "1", "2", "3", "-1", "-2", "9"],
    "STEP": ["1", "2", "3", "-1", "-2"],
    "KEY": ["'login'", "'team'", "'absent'"],
    "BLOCK": [
        "{{ x }}", " {{- x -}} \n", "{# note #}.",
        "{{ TEXT }}", "{{ TEXT }}", "{{ WHOLE }}", "{{ FRACTION }}", "{{ FLAG }}", "{{ TEXTS|join('|') }}", "BLOCK BLOCK",
        "{% if FLAG %}BLOCK{% elif TEXTS %}BLOCK{% else %}BLOCK{% endif %}", "{% set x = TEXT %}BLOCK",
        "{% for x in TEXTS %}{{ loop.index }}/{{ loop.length }}BLOCK{{ ',' if not loop.last }}{% else %}BLOCK{% endfor %}",
        "{% for n in WHOLES if n > WHOLE %}{{ n }}:{{ loop.revindex }}BLOCK{% else %}none{% endfor %}{{ x }}",
        "{% for key, x in data.owner.items() %}{{ key }}BLOCK{% endfor %}", "{% set x %}BLOCK{% endset %}{{ x|upper }}",
        "{% with x = TEXT %}BLOCK{% endwith %}{{ x }}", "{% set a, x = WHOLE, TEXT %}{{ a }}BLOCK",
        "{% set ns = namespace(sum=0) %}{% for row in ROWS %}{% set ns.sum = ns.sum + row.n %}{% endfor %}{{ ns.sum }}",
        "{% set all = [] %}{% for x in TEXTS %}{% set _ = all.append(x ~ TEXT) %}{% endfor %}{{ all|join }}",
        "{% set rest = data.owner.copy() %}{{ rest.pop(KEY, '-') }}{{ rest|list|join }}{{ data.owner|length }}",
    ],
}  # fmt: skip
KINDS = re.compile("|".join(sorted(GRAMMAR, key=len, reverse=True)))


def expand(kind: str, depth: int, dice: random.Random) -> str:
    forms = [form for form in GRAMMAR[kind] if depth > 0 or not KINDS.search(form)]
    text = KINDS.sub(lambda found: expand(found[0], depth - 1, dice), dice.choice(forms))
    return text if kind == "BLOCK" else f"({text})"


def made_up_data(dice: random.Random) -> dict[str, object]:
    def text() -> str:
        return "".join(dice.choices(["a", "B", "ab", " ", " ", "-", "é", "😀", "/", "o'k", "\nx"], k=dice.randrange(7)))

    def row() -> dict[str, object]:
        gift = {"gift": {"note": text()}} if dice.random() < 0.5 else {}
        return {"sku": text(), "n": dice.randrange(4), "price": dice.randrange(400) / 4, **gift}

    return {
        "name": text(),
        "note": text(),
        "count": dice.randrange(-5, 20),
        "cents": dice.randrange(10_000),
        "price": dice.randrange(-80, 8000) / 8,
        "paid": dice.random() < 0.5,
        "tags": [text() for _ in range(dice.randrange(4))],
        "owner": {"team": text(), "login": text()},
        "rows": [row() for _ in range(dice.randrange(4))],
    }


def spelled_as_we_do(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    # A decimal has no negative zero.
    return value + 0.0 if isinstance(value, float) else value


def main() -> None:
    dice, environment = random.Random(1), jinja2.Environment(finalize=spelled_as_we_do)
    for _ in range(int(sys.argv[1])):
        template, data = "{% set x = 'x' %}" + expand("BLOCK", 4, dice) + ";", made_up_data(dice)
        print(json.dumps([template, json.dumps(data), environment.from_string(template).render(data=data)]))


if __name__ == "__main__":
    main()

"""Derives the maths library's coefficients and writes them to src/math/coefficients.rs.

Each table is a weighted minimax fit, found by the Remez exchange on a dense grid. A polynomial's
coefficients are rounded to the working precision one at a time, lowest first, and the rest are
fitted again, so that they absorb each rounding error.

Usage: pip install mpmath && python builtins/scripts/coefficients.py && cargo fmt -p ferrocl-builtins
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import mpmath as m  # type: ignore[import-untyped]

m.mp.prec = 256
Real = Any
Function = Callable[[Real], Real]

GRID_POINTS = 600
MAX_EXCHANGES = 40
PRECISIONS = {"float": 24, "double": 53}
OUTPUT = Path(__file__).resolve().parent.parent / "src/math/coefficients.rs"


@dataclass
class Fit:
    """An approximation of `target` on `interval` that minimises the largest `weight * error`."""

    name: str
    doc: str
    target: Function
    weight: Function | None  # None minimises the relative error
    interval: tuple[Real, Real] | dict[str, tuple[Real, Real]]
    terms: tuple[int, int]  # for float and for double
    denominator_terms: tuple[int, int] = (0, 0)  # after the leading 1


def chebyshev_points(low: Real, high: Real, count: int) -> list[Real]:
    """Points that crowd towards the ends without touching them, where targets are often 0/0."""
    return [low + (high - low) * (1 - m.cospi((i + 0.5) / m.mpf(count))) / 2 for i in range(count)]


def evaluate(coefficients: list[Real], x: Real) -> Real:
    total = m.mpf(0)
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def alternating_peaks(errors: list[Real], count: int) -> list[int]:
    runs = groupby(range(len(errors)), key=lambda i: errors[i] > 0)
    peaks = [max(run, key=lambda i: abs(errors[i])) for _, run in runs]
    while len(peaks) > count:
        sizes = [abs(errors[i]) for i in peaks]
        least = sizes.index(min(sizes))
        if len(peaks) == count + 1 or least in (0, len(peaks) - 1):
            peaks.pop(0 if sizes[0] < sizes[-1] else -1)
        else:
            # Inner peaks go in pairs, which keeps the signs alternating.
            first = least - 1 if sizes[least - 1] < sizes[least + 1] else least
            del peaks[first : first + 2]
    return peaks


def remez(xs: list[Real], ys: list[Real], weights: list[Real], above: int, below: int) -> Any:
    """The best numerator and denominator, with `above` and `below` free coefficients."""
    count = above + below + 1
    nodes = [(2 * i + 1) * len(xs) // (2 * count) for i in range(count)]
    if below:
        # A rational fit has its peaks crowded towards zero, and must start near them.
        nodes = [i + round(len(xs) * 0.9 * ((i + 0.5) / count) ** 1.3) for i in range(count)]
    denominator = [m.mpf(1)]
    for _ in range(MAX_EXCHANGES):
        # The levelled error multiplies the denominator, so a rational fit iterates on the last one.
        for _ in range(6 if below else 1):
            rows = [
                [xs[i] ** k for k in range(above)]
                + [-ys[i] * xs[i] ** (k + 1) for k in range(below)]
                + [(-1) ** row * evaluate(denominator, xs[i]) / weights[i]]
                for row, i in enumerate(nodes)
            ]
            solution = list(m.lu_solve(m.matrix(rows), m.matrix([ys[i] for i in nodes])))
            numerator, denominator = solution[:above], [m.mpf(1), *solution[above:-1]]
        errors = [
            (evaluate(numerator, x) / evaluate(denominator, x) - y) * weight
            for x, y, weight in zip(xs, ys, weights, strict=True)
        ]
        peaks = alternating_peaks(errors, count)
        if peaks == nodes or len(peaks) < count:
            break
        nodes = peaks
    return numerator, denominator


def rounded(value: Real, bits: int) -> Real:
    with m.workprec(bits):
        return +value


def solve(fit: Fit, column: int, precision: str) -> tuple[list[Real], list[Real], Real]:
    """The rounded numerator and denominator, and their largest weighted error."""
    bits = PRECISIONS[precision]
    low, high = fit.interval[precision] if isinstance(fit.interval, dict) else fit.interval
    xs = chebyshev_points(m.mpf(low), m.mpf(high), GRID_POINTS)
    ys = [fit.target(x) for x in xs]
    weights = [abs(fit.weight(x) if fit.weight else 1 / y) for x, y in zip(xs, ys, strict=True)]
    above, below = fit.terms[column], fit.denominator_terms[column]
    if below:
        parts = remez(xs, ys, weights, above, below)
        numerator, denominator = ([rounded(c, bits) for c in part] for part in parts)
    else:
        numerator, denominator = [], [m.mpf(1)]
        for done in range(above):
            rest = [(y - evaluate(numerator, x)) / x**done for x, y in zip(xs, ys, strict=True)]
            scaled = [abs(weight * x**done) for x, weight in zip(xs, weights, strict=True)]
            numerator.append(rounded(remez(xs, rest, scaled, above - done, 0)[0][0], bits))
    error = max(
        abs(evaluate(numerator, x) / evaluate(denominator, x) - y) * weight
        for x, y, weight in zip(xs, ys, weights, strict=True)
    )
    return numerator, denominator, error


def exponential(name: str, base: Real, terms: tuple[int, int]) -> Fit:
    reach = m.log(2, base) * 0.5001
    doc = f"`{'e' if base == m.e else base}^r = 1 + r P(r)`"
    return Fit(name, doc, lambda r: (base**r - 1) / r, lambda r: r / base**r, (-reach, reach), terms)


def odd(name: str, doc: str, function: Function, reach: Real, terms: tuple[int, int]) -> Fit:
    """`function(x) = x + x^3 P(x^2)`."""
    return Fit(
        name,
        f"`{doc} = x + x^3 P(x^2)`",
        lambda z: (function(m.sqrt(z)) / m.sqrt(z) - 1) / z,
        lambda z: z * m.sqrt(z) / function(m.sqrt(z)),
        (0, reach**2),
        terms,
    )


def even(name: str, doc: str, function: Function, reach: Real, terms: tuple[int, int]) -> Fit:
    """`function(x) = 1 + x^2 P(x^2)`."""
    return Fit(
        name,
        f"`{doc} = 1 + x^2 P(x^2)`",
        lambda z: (function(m.sqrt(z)) - 1) / z,
        lambda z: z / function(m.sqrt(z)),
        (0, reach**2),
        terms,
    )


def log_series(z: Real) -> Real:
    """`2 atanh(s) / s` at `z = s^2`."""
    return 2 * m.atanh(m.sqrt(z)) / m.sqrt(z)


HALF_LN2 = m.ln2 * 0.5001
LOG_REACH = (0, (3 - 2 * m.sqrt(2)) ** 2 * 1.0001)

FITS = [
    exponential("EXP", m.e, (5, 11)),
    exponential("EXP2", 2, (5, 11)),
    exponential("EXP10", 10, (6, 11)),
    exponential("POW_EXP2", 2, (6, 11)),
    Fit(
        "EXPM1",
        "`e^r - 1 = r + r^2 P(r)`",
        lambda r: (m.expm1(r) - r) / r**2,
        lambda r: r**2 / m.expm1(r),
        (-HALF_LN2, HALF_LN2),
        (5, 10),
    ),
    odd("SINH", "sinh(x)", m.sinh, HALF_LN2, (2, 5)),
    even("COSH", "cosh(x)", m.cosh, HALF_LN2, (3, 5)),
    Fit(
        "LOG",
        "`ln(1 + f) = f + f^2 P(f)`",
        lambda f: (m.log1p(f) - f) / f**2,
        lambda f: f**2 / m.log1p(f),
        (m.sqrt(0.5) - 1, m.sqrt(2) - 1),
        (8, 0),
    ),
    Fit(
        "LOG_RATIO",
        "`ln((1 + s) / (1 - s)) = 2s + s^3 P(s^2)`",
        lambda z: (log_series(z) - 2) / z,
        lambda z: z / 2,
        LOG_REACH,
        (0, 7),
    ),
    Fit(
        "POW_LOG2",
        "`log2((1 + s) / (1 - s)) = 2s / ln 2 + s^3 P(s^2)`",
        lambda z: (log_series(z) - 2) / z / m.ln2,
        lambda z: z * m.ln2 / 2,
        LOG_REACH,
        (3, 0),
    ),
    Fit(
        "POW_LOG2_TAIL",
        "`log2((1 + s) / (1 - s)) = (2s + 2s^3 / 3) / ln 2 + s^5 P(s^2)`",
        lambda z: (log_series(z) - 2 - 2 * z / 3) / z**2 / m.ln2,
        lambda z: z**2 * m.ln2 / 2,
        LOG_REACH,
        (0, 7),
    ),
    # The intervals leave room for the error of the rounded quotient at the largest arguments.
    odd("SIN_HALF_TURN", "sin(x)", m.sin, m.pi / 2 + 0.02, (4, 8)),
    odd("SIN", "sin(x)", m.sin, m.pi / 4 + 0.05, (3, 6)),
    even("COS", "cos(x)", m.cos, m.pi / 4 + 0.05, (4, 7)),
    odd("ASIN", "asin(x)", m.asin, m.mpf(0.5), (5, 12)),
    odd("ATAN", "atan(x)", m.atan, m.mpf(1), (8, 19)),
    Fit(
        "ERF",
        "`erf(x) = x P(x^2) / Q(x^2)`",
        lambda z: m.erf(m.sqrt(z)) / m.sqrt(z),
        None,
        {"float": (0, 3.9**2), "double": (0, 5.9**2)},
        (6, 12),
        (5, 12),
    ),
    Fit(
        "ERFC",
        "`erfc(x) = exp(-x^2) P(x) / Q(x)`",
        lambda x: m.erfc(x) * m.exp(x * x),
        None,
        {"float": (0, 10.1), "double": (0, 27.3)},
        (5, 10),
        (5, 10),
    ),
    Fit(
        "LGAMMA",
        "`lgamma(1 + t) = t (t - 1) P(t) / Q(t)`",
        lambda t: m.loggamma(1 + t) / (t * (t - 1)),
        None,
        (0, 7),
        (5, 10),
        (4, 9),
    ),
    Fit(
        "STIRLING",
        "`lgamma(x) = (x - 1/2) (ln x - 1) + (ln 2pi - 1) / 2 + P(1 / x^2) / x`",
        lambda z: (lambda x: (m.loggamma(x) - (x - 0.5) * m.log(x) + x - m.log(2 * m.pi) / 2) * x)(z**-0.5),
        lambda z: m.sqrt(z) / 8,
        (0, m.mpf(1) / 64),
        (2, 5),
    ),
    Fit(
        "RSQRT",
        "`1 / sqrt(51/64 + e) = 1 + P(e)`",
        lambda e: 1 / m.sqrt(m.mpf(51) / 64 + e) - 1,
        lambda e: m.sqrt(m.mpf(51) / 64 + e),
        (-3.0001 / 64, 3.0001 / 64),
        (5, 4),
    ),
]

# Constants as sums of floating-point numbers, each the rounding error of those before it.
SUMS = [
    ("PI_PARTS", "pi", m.pi, 3),
    ("LN_2_PARTS", "ln 2", m.ln2, 2),
    ("LOG10_2_PARTS", "log10(2)", m.log10(2), 2),
    ("POW_LINEAR_PARTS", "2 / ln 2", 2 / m.ln2, 2),
    ("POW_CUBIC_PARTS", "2 / (3 ln 2)", 2 / (3 * m.ln2), 2),
]


def split(value: Real, count: int, bits: int) -> list[Real]:
    parts: list[Real] = []
    for _ in range(count):
        parts.append(rounded(value - sum(parts), bits))
    return parts


def table(name: str, doc: str, columns: list[list[Real]]) -> str:
    fields = ", ".join(
        f"{precision}: &[{', '.join(repr(float(c)) for c in column)}]"
        for precision, column in zip(PRECISIONS, columns, strict=True)
    )
    return f"/// {doc}\npub const {name}: Table = Table {{ {fields} }};\n"


def fit_tables(fit: Fit) -> list[str]:
    numerators, denominators, errors = [], [], []
    for column, precision in enumerate(PRECISIONS):
        numerator, denominator, error = solve(fit, column, precision) if fit.terms[column] else ([], [], 0)
        numerators.append(numerator)
        denominators.append(denominator)
        if error:
            errors.append(f"2^{float(m.log(error, 2)):.1f} ({precision})")
    doc = f"{fit.doc}, within {' and '.join(errors)}."
    print(fit.name, doc)
    tables = [table(fit.name, doc, numerators)]
    if any(fit.denominator_terms):
        tables.append(table(f"{fit.name}_DENOMINATOR", f"`Q` for [`{fit.name}`].", denominators))
    return tables


def main() -> None:
    sections = [
        "//! Written by `scripts/coefficients.py`: edit that, not this. Lowest powers come first.\n",
        "#![allow(clippy::approx_constant)]\n\nuse super::Table;\n",
    ]
    for name, doc, value, count in SUMS:
        columns = [split(value, count, bits) for bits in PRECISIONS.values()]
        sections.append(table(name, f"Terms whose sum is {doc}.", columns))
    for fit in FITS:
        sections += fit_tables(fit)
    OUTPUT.write_text("\n".join(sections))


if __name__ == "__main__":
    main()

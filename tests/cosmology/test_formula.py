import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from friedmann.cosmology.formula import MOST_CHARACTERS, formula_model
from friedmann.errors import InputError
from tests.cosmology.universes import universes

Z = np.array([0, 0.5, 1.5, 2.5])
A = np.array([[0.3], [0.8]])


def value(text):
    model = formula_model(text)
    return universes(model, H0=[70, 70], **dict.fromkeys(model.parameters, A[:, 0])).e2(Z)


@pytest.mark.parametrize(
    "text",
    [
        "a*(1+z)**3 + 1 - a",
        "a*(1+z)^3+1-a",
        "  Ω_m × (1+z)³ + 1 − Ω_m\n",
        "a/(1+z)⁻³ + 1 – a",
        "a*np.exp(3*math.log(1+z))\n + 1 - a",
        "Omega_r*pow(1+z, 6/2) + ln(e) - Omega_de*sin(pi/2)",
    ],
)
def test_lcdm_as_people_type_it(text):
    assert_allclose(value(text), A * (1 + Z) ** 3 + 1 - A)


@pytest.mark.parametrize(
    "text",
    [
        "where(z > 1, where(z > 2, 1, a), 1)",
        "a if 1 < z < 2 else 1",
        "1 if z ≤ 1 or not z < 2 else a",
        "1 + (a - 1)*(z > 1 and z < 2)",
        "1 + (a - 1)*((z > 1) + (z < 2) - 1)",
    ],
)
def test_conditions_hold_element_by_element(text):
    assert_allclose(value(text), np.where(Z == 1.5, A, 1))


def test_every_name_but_z_is_a_parameter():
    model = formula_model("b*z + Omega_r*exp(a) + b + fluids")
    assert (model.parameters, model.history.is_given("fluids")) == (("b", "Omega_r", "a", "fluids"), False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "Cannot read"),
        ("E2 = 1 + z", "right-hand side"),
        ("2z", "every product"),
        ("2(1+z)", "product without"),
        ("Om(1+z)**3", r"write Om\*"),
        ("sqr(z)", "Did you mean 'sqrt'"),
        ("exp(z, a)", "takes 1"),
        ("exp*z", "is a function"),
        ("lambda*z", "reserved word"),
        ("1 + z # + a", "cannot hold"),
        ("z + 1j", "may hold only"),
        ("z % 2", "may hold only"),
        ("1e999", "may hold only"),
        ("9" * 400, "may hold only"),
        ("z.real", "may hold only"),
        ("[z for z in a]", "may hold only"),
        ("exp(x=z)", "may hold only"),
        ("exp(*z)", "may hold only"),
        ("(a := 1)", "may hold only"),
        ("'z' * 9", "may hold only"),
        ("z; z", "Cannot read"),
        ("z\0", "Cannot read"),
        ("z+" * MOST_CHARACTERS + "z", "the limit is 2,000"),
        ("z+" * 900 + "z", "the limit"),
        ("-" * 1900 + "z", "the limit"),
        ("(" * 900 + "z" + ")" * 900, "nested"),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_refusals_name_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        formula_model(text)


def test_a_formula_cannot_run_code(tmp_path):
    mark = tmp_path / "mark"
    for text in (f"open({str(mark)!r}, 'w')", f"z.tofile({str(mark)!r})", f"np.save({str(mark)!r}, z)"):
        with pytest.raises(InputError):
            value(text)
    assert not list(tmp_path.iterdir())


def test_huge_powers_overflow_at_once_and_the_deepest_formula_evaluates():
    assert np.isinf(value("9**9**9**9")).all()
    assert np.isnan(value("(-8)**(1/3)")).all()
    assert_allclose(value("abs(" * 150 + "z" + ")" * 150)[0], Z)
    assert_allclose(value("z if z < 0 else " * 100 + "z")[0], Z)


def _joined(parts):
    operators = {"+": np.add, "−": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power}

    def join(left, sign, right):
        with np.errstate(all="ignore"):
            return f"({left[0]}){sign}({right[0]})", operators[sign](left[1], right[1])

    binary = st.builds(join, parts, st.sampled_from(list(operators)), parts)
    return binary | parts.map(lambda part: (f"tanh({part[0]})", np.tanh(part[1])))


LEAVES = st.sampled_from([("z", Z), ("a", A)]) | st.integers(0, 9).map(lambda n: (str(n), float(n)))


@given(st.recursive(LEAVES, _joined, max_leaves=10))
def test_any_arithmetic_gives_numpys_numbers(case):
    text, expected = case
    assert_allclose(value(text), np.broadcast_to(expected, (2, 4)), rtol=1e-12)


TOKENS = [
    *"za19()+-*/^<>=,.[]{}'\"_:@~²−Ω€\\\n ",
    " if ",
    " else ",
    "exp",
    "where",
    " not ",
    " in ",
    "**",
    "None",
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(TOKENS), max_size=8).map("".join))
def test_any_text_is_refused_or_gives_numbers(text):
    try:
        result = value(text)
    except InputError:
        return
    assert (result.shape, result.dtype) == ((2, 4), float)

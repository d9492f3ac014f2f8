import copy
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regbook.errors import RegbookError
from regbook.spec.document import read_document
from regbook.spec.load import load_spec
from regbook.spec.uses import variable_uses

START = "data: a.csv\ndefaults: {outcome: y, regressors: [x]}\n"
ONE_MODEL = START + "models: {m: {}}\n"


def test_all_faults_come_at_once_in_order(faults):
    found = faults(
        "data: {file: a.csv, were: x > 0}\n"
        "models:\n"
        "  a:\n"
        "    outcom: y\n"
        "    estimators: [logti]\n"
        "    regressors:\n"
        "      - x\n"
        "      - ln(z)\n"
        "  b: {extends: aa}\n"
        "quantities:\n"
        "  q: {type: efects}\n"
        "tabels: {}\n"
    )
    expected = {
        1: "'where'?",
        4: "'outcome'?",
        5: "'logit'?",
        8: "log(x).",
        9: "'a'?",
        11: "'effects'?",
        12: "'tables'?",
    }
    assert [(line, message.split()[-1]) for line, message in found] == list(expected.items())


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("{se: classical, weights: {sampling: w}}", "not valid with sampling weights"),
        ("{event: 1, limits: {lower: 0}}", "both 'event' and 'limits'"),
        ("{limits: {lower: 4, upper: 4}}", "not below"),
        ("{limits: {upper: .inf}}", "finite"),
        ("{limits: 0}", "Its keys are: lower, upper."),
        ("{limits: {lower: [0]}}", "one number"),
        ("{se: {cluster: [a, b, c]}}", "at most two"),
        ("{se: {clustr: a}}", "Did you mean 'cluster'"),
        ("{se: {cluster: }}", "has no value"),
        ("{se: {cluster: a, seed: 1}}", "without a bootstrap"),
        ("{se: {bootstrap: 1000000}}", "at most 100,000"),
        ("{se: cluster}", "{cluster: firm}"),
        ("{weights: w}", "exactly one kind"),
        ("{information: expectd}", "Did you mean 'expected'"),
        ("{estimators: [lpm, lpm]}", "listed twice"),
        ("{extends: m}", "m -> m"),
        ("{same_sample_as: n}", "no model 'n'"),
        ("{vary: {controls: c}}", "no control set 'c'"),
        ("{vary: {controls: [a, b, c, d, e, f, g, h, i, j, k, l, m]}}", "1 to 12"),
        ("{controls: [i.z]}", "factor(x)"),
        ("{absorb: [a*b]}", "state:year"),
        ("{outcome: []}", "no outcome"),
        ("{se: hc2, se: hc3}", "'se' is repeated"),
        ("{add: [lag(x, 1)]}", "Quote it"),
        ("{controls: [mean(x, id)]}", "Quote it"),
        ("{where: max(x, z) > 1}", "Quote it"),
        ("{label: Hours, all women}", "Quote it"),
        ("{limits: {lower: 0,5}}", "at the comma"),
        ("{where: x in [1, 2]}", "quote it"),
        ("{where: !missing(x) }", "Write 'not'"),
        ("!!python/object/apply:os.getcwd []", "tag"),
    ],
)
def test_one_fault_in_a_model_gives_one_message(faults, model, message):
    [(line, found)] = faults(f"{START}models:\n  m: {model}\n")
    assert (line, message in found) == (4, True), found


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ("quantities: {q: {type: effects, scale: probabilty}}", "Did you mean 'probability'"),
        ("quantities: {q: {type: effects, models: n}}", "no model 'n'"),
        ("quantities: {q: {type: effects, estimators: tobit}}", "None of its models"),
        ("quantities: {q: {type: effects, of: {x: [1]}}}", "two values"),
        ("quantities: {q: {type: effects, compare: ratio}}", "nothing to compare"),
        (
            f"quantities: {{q: {{type: effects, at: {{x: {[*range(40)]}, z: {[*range(40)]}}}}}}}",
            "1,000",
        ),
        ("quantities: {q: {type: test}}", "no hypothesis"),
        ("quantities: {q: {type: combination}}", "needs the key 'of'"),
        (
            "quantities: {q: {type: classification, validate: {folds: 5, holdout: 0.2}}}",
            "exactly one",
        ),
        ("quantities: {fit: {type: effects}}", "already has"),
        ("tables: {../up: {}}", "file's name"),
        ("tables: {nul: {}}", "file's name"),
        ("tables: {a: {}, A: {}}", "share one file"),
        ("tables: {t: {quantity: efects}}", "Did you mean 'effects'"),
        ("tables: {t: {panels: [{models: [mm]}]}}", "no model"),
        ("tables: {t: {stars: [10, 5]}}", "p-values"),
        ("figures: {f: {type: curve}}", "one variable"),
        ("figures: {f: {type: roc, by: x}}", "takes no"),
        ("controls: {c: [ln(x)]}", "log(x)"),
        ("likelihoods: {logit: {loglik: y * xb}}", "built-in"),
        ("likelihoods: {mine: {loglik: y * xb, parameters: s}}", "does not use 's'"),
        ("title: Child #1", "Quote it"),
        ("title: Total # of children", "Quote it"),
        ("title: # of children", "Quote it"),
        ("title: Hours: a study", "quote it"),
    ],
    ids=lambda value: value[:50],
)
def test_one_fault_elsewhere_gives_one_message(faults, section, message):
    [(line, found)] = faults(ONE_MODEL + section)
    assert (line, message in found) == (4, True), found


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BOMB, "aliases"),
        ("a: &a [*a]", "anchor"),
        ("[" * 30 + "]" * 30, "nests"),
        ("[" * 500_000, "nest"),
        ("#" * 1_000_001, "larger than"),
        ("", "empty"),
        ("a: b\n---\nc: d", "second document"),
        ("a: \x01", "control character"),
        ("a:\n  b: 1\n\tc: 2", "tab"),
        (
            f"models: {{m: {{outcome: {[*range(200)]}, regressors: x, "
            f"split: {dict.fromkeys(range(200), 1)}}}}}",
            "20,000",
        ),
    ],
    ids=lambda value: value[:12],
)
def test_limits_and_unreadable_files(faults, text, message):
    [(_, found)] = faults(text)
    assert message in found


def test_a_dict_that_holds_itself_is_refused():
    endless = {}
    endless["models"] = endless
    with pytest.raises(RegbookError, match="nests"):
        load_spec(endless)


PATH = Path(__file__).with_name("every_key.yaml")
WHOLE = read_document(PATH)
WORDS = st.sampled_from(
    ["", "full", "means", "0", "-1", "nan", "x", "household", "true", "type", "`", "a:b", "terms"]
)
VALUES = st.recursive(
    st.none() | WORDS | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=3,
)
FUZZ = settings(derandomize=True, max_examples=300, deadline=None, database=None)


def assert_loaded_or_refused(source):
    try:
        spec = load_spec(source)
    except RegbookError as error:
        assert all(fault.place and fault.cause for fault in error.faults)
    else:
        assert spec.digest == load_spec(source).digest
        assert all(place.file for _, place in variable_uses(spec))


@FUZZ
@given(st.sampled_from([keys for keys in WHOLE.lines if keys]), VALUES)
def test_any_value_anywhere_is_loaded_or_refused(keys, value):
    tree = parent = copy.deepcopy(WHOLE.tree)
    for key in keys[:-1]:
        parent = parent[key]
    parent[keys[-1]] = value
    assert_loaded_or_refused(tree)


@FUZZ
@given(
    st.integers(0, 1900),
    st.integers(0, 9),
    st.binary(max_size=2) | st.text("{}[],:#&*!|>'\"\n\t -?<%").map(str.encode),
)
def test_any_edit_of_a_file_is_loaded_or_refused(tmp_path_factory, start, cut, inserted):
    path = tmp_path_factory.getbasetemp() / "edited.yaml"
    content = PATH.read_bytes()
    path.write_bytes(content[:start] + inserted + content[start + cut :])
    assert_loaded_or_refused(path)

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from regbook.data.dataset import load_dataset
from regbook.data.starter import starter_spec

EXAMPLES = sorted((Path(__file__).parents[2] / "specs" / "data").glob("*.csv"))


@pytest.mark.parametrize("file", EXAMPLES, ids=lambda file: file.stem)
def test_a_starter_for_each_example(study, file):
    spec = study.spec(starter_spec(file, str(file)))
    assert len(spec.models[0].terms) == 3
    kind = "continuous" if file.stem == "star" else "indicator"  # that file has no 0/1 column
    assert load_dataset(spec)[spec.models[0].outcome].kind == kind


def test_decimal_commas_in_every_row_are_no_delimiter(study):
    study.write("pay;hours\n" + "".join(f"{row},5;{row % 7},25\n" for row in range(30)))
    assert "continuous, 0.5 to 29.5" in starter_spec(study.path(), "data.csv")


def test_awkward_names_and_labels_stay_text(study):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {name: random.normal(size=80) for name in ("net: pay", "no", "a, b #1", "2019")}
    )
    frame["stray"] = [*map(str, range(79)), "two\nlines"]
    frame.to_csv(study.path("my {data}.csv"), index=False)
    text = starter_spec(study.path("my {data}.csv"), "my {data}.csv")
    assert load_dataset(study.spec(text)).variables.keys() == {"net: pay", "no", "a, b #1", "2019"}
    uncommented = (
        text[: text.index("# variables:")]
        + text[text.index("# variables:") :].replace("\n# ", "\n")[2:]
    )
    assert load_dataset(study.spec(uncommented)).variables.keys() == set(frame)


def test_a_tiny_file_is_described(study):
    pd.DataFrame({"x": [1.5, 2.5]}).to_stata(
        study.path("data.dta"), variable_labels={"x": "Hourly pay"}
    )
    text = starter_spec(study.path("data.dta"), "data.dta")
    assert "x: Hourly pay" in text
    assert load_dataset(study.spec(text))["x"].label == "Hourly pay"

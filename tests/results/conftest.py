import pytest

from regbook.results.records import (
    Column,
    ColumnKey,
    Curve,
    DataFile,
    ErrorRule,
    Estimate,
    Loss,
    Note,
    Provenance,
    Results,
    Subject,
    TermPart,
    TermRecord,
    VariableRecord,
)


@pytest.fixture
def results():
    key = ColumnKey("base", "deny", "", "logit")
    column = Column(
        key,
        "Logit",
        terms=(TermRecord("pirat", (TermPart(("pirat",)),)), TermRecord("(intercept)")),
        errors=ErrorRule("cluster", {"tract": 40}),
        losses=(Loss("pirat is missing", 3),),
        covariance=((0.1 + 0.2, 5e-324), (5e-324, 1.7976931348623157e308)),
        notes=(Note("{0} is naïve ≥ β.", ("pirat",)),),
    )
    return Results(
        Provenance(
            "spec",
            "engine",
            (DataFile("hmda.csv", "a" * 64, 2383),),
            {"regbook": "1.0", "numpy": "2.1"},
        ),
        {
            "pirat": VariableRecord("continuous", "Payments"),
            "race": VariableRecord("categorical", levels={"w": "W"}),
        },
        (column,),
        (
            Estimate(
                key,
                "coefficients",
                Subject("pirat"),
                1 / 3,
                0.1,
                10 / 3,
                None,
                0.00086,
                0.137,
                0.529,
            ),
            Estimate(key, "fit", Subject("n"), 2380.0),
        ),
        (Curve(key, "shape", "prediction", (0.0, 1.0), (0.25, 0.75)),),
    )

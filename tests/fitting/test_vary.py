from pytest import approx

from fitted import fit, fit_spec, simulated


def test_every_subset_is_its_own_model_on_the_rows_that_all_can_use():
    frame = simulated().assign(z=lambda f: f.z.mask(f.index < 50), square=lambda f: f.x**2)
    sets = {"a": ["z"], "b": ["g", "d"], "c": ["square"], "e": ["w"]}
    model = {"outcome": "y", "regressors": ["x"], "vary": {"controls": list(sets)}}
    found = fit_spec({"controls": sets, "models": {"m": model}}, frame, threads=2)
    assert len(found.results.columns) == 16 * 3
    for name, terms in ("m[]", []), ("m[b+c]", ["g", "d", "square"]), ("m[a+e]", ["z", "w"]):
        alone = fit(frame.dropna(), outcome="y", regressors=["x", *terms])
        assert found.pair("probit", "effects", "x", name) == approx(
            alone.pair("probit", "effects", "x")
        )

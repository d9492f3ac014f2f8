"""Which rows are held out together."""

from numpy.testing import assert_allclose

from fitted import fit, simulated


def test_a_cluster_of_two_variables_is_held_out_like_one_that_numbers_their_combinations():
    frame = simulated()
    frame["cell"] = 2 * frame.firm + frame.d

    def validated(cluster):
        quantities = {"q": {"type": "classification", "validate": {"folds": 3}}}
        model = {"outcome": "y", "regressors": ["x"], "estimators": ["logit"]}
        return fit(frame, quantities, se={"cluster": cluster}, **model)

    crossed = validated("firm:d")
    numbered = validated("cell")
    assert_allclose(
        crossed.numbers("logit", "q", fields=["estimate"]),
        numbered.numbers("logit", "q", fields=["estimate"]),
    )
    assert "each combination of firm, d are held out together" in crossed.notes("logit")

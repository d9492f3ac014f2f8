"""The files that estimation writes. All of a spec's other outputs are rendered from them."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pandas import DataFrame

    from regbook.pipeline.estimate import Estimation


def estimation_files(estimation: "Estimation") -> dict[str, bytes]:
    from regbook.results.store import to_json
    from regbook.results.tidy import to_csv

    texts = {
        "results.json": to_json(estimation.results),
        "estimates.csv": to_csv(estimation.results),
    }
    scores = {f"scores/{name}.csv": _scores_csv(frame) for name, frame in estimation.scores.items()}
    return {name: text.encode() for name, text in texts.items()} | scores


def _scores_csv(frame: "DataFrame") -> bytes:
    """Arrow writes numbers ten times as fast as pandas. Text that a spreadsheet would run is marked as text."""
    import pyarrow
    import pyarrow.csv

    from regbook.data.numerals import number
    from regbook.results.tidy import as_text

    def inert(text: str) -> str:
        return text if (marked := as_text(text)) == text or number(text) is not None else marked

    texts = {
        str(name): frame[name].map(inert, na_action="ignore")
        for name in frame.select_dtypes("category")
    }
    table = pyarrow.Table.from_pandas(
        frame.assign(**texts).rename(columns=as_text), preserve_index=False
    )
    file = pyarrow.BufferOutputStream()
    pyarrow.csv.write_csv(table, file)
    return file.getvalue().to_pybytes()


def is_estimation_file(name: str) -> bool:
    return name in ("results.json", "estimates.csv") or name.startswith("scores/")

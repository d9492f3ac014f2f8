import pytest

from regbook.errors import RegbookError
from regbook.spec.load import load_spec

ESTIMATORS = ("lpm", "ols", "logit", "probit", "tobit", "heckman", "hurdle")


@pytest.fixture
def load(tmp_path):
    def from_text(content):
        path = tmp_path / "study.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_spec(path, estimators=ESTIMATORS)

    return from_text


@pytest.fixture
def faults(load):
    def of(content):
        with pytest.raises(RegbookError) as raised:
            load(content)
        return [
            (fault.place.line, f"{fault.cause} {fault.remedy}") for fault in raised.value.faults
        ]

    return of

"""Errors, warnings and summaries name Python's arguments, and not the command's flags."""

import re
import warnings

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from margrave import tune


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"metric": len}, "'error-rate', 'balanced-error'"),
        ({"C": "large"}, "'C' parameter"),
        ({"folds": 2.5}, "'folds' parameter"),
        ({"nu": 0.1}, 'nu does not apply to learner="svc"'),
        ({"metric": "r2"}, "metric"),
        ({"class_weight": {"a": 1}}, "class_weight names"),
        ({"metric": "f1", "positive": "a"}, "positive is a"),
    ],
)
def test_messages_name_arguments(table, options, said):
    with pytest.raises(ValueError, match=said) as raised:
        tune(*table(), **options)
    assert not re.search("--|`", str(raised.value))


def test_warnings_and_the_summary_name_arguments(cells, tmp_path):
    cells = cells.assign(
        patient_id=np.arange(len(cells)), gap=np.r_[np.nan, np.ones(len(cells) - 1)]
    )
    with pytest.raises(ValueError, match='missing="mark"'):
        tune(cells, "diagnosis", missing="error")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = tune(
            cells, "diagnosis", missing="drop", kernel="rbf", degree=2, report=tmp_path / "r.html"
        )
    said = f"{[str(w.message) for w in caught]}{result}{result.findings}"
    assert "degree has no effect" in said and 'kernel="rbf", C=' in said
    assert not re.search("--[a-z]|`", said + (tmp_path / "r.html").read_text())
    assert_array_equal(result.model.classes_, ["benign", "malignant"])

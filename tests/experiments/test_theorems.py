import pytest

from brokerage_gym.experiments import theorems
from brokerage_gym.experiments.theorems import bounded_density


def test_the_bounds_hold_and_the_rates_fit(tmp_path):
    findings = {finding.name: finding for finding in theorems.check_theorems(tmp_path, quick=True)}
    statuses = [findings[f"Theorem {number}"].status for number in range(1, 10)]
    assert statuses == [
        "holds",
        "holds",
        "illustrated",
        "holds",
        "illustrated",
        "holds",
        "holds",
        "illustrated",
        "illustrated",
    ]
    assert "vacuous" in findings["Theorem 6"].measured
    assert findings["Figure 1"].figures["shift"] == pytest.approx(0.9 / 196, rel=1e-4)
    rates = [
        ("Theorem 2", "m", 1),
        ("Theorem 4", "m", 0.5),
        ("Theorem 4", "t", 0.5),
        ("Theorem 8", "t", 0.5),
        ("Theorem 9", "t", 1),
    ]
    for name, variable, power in rates:
        assert findings[name].figures[f"power_of_{variable}"] == pytest.approx(power, abs=0.15)
    assert findings["Theorem 7"].figures["worst_ratio"] < 1.2
    assert len(list(tmp_path.glob("*.png"))) == 10


def test_a_bad_agent_breaks_a_bound(cli, monkeypatch):
    monkeypatch.setattr(theorems, "EXPERIMENTS", [bounded_density.theorem_2])
    code, out, errors = cli("theorems", "--quick", "--stand-in", "ftm=constant(price=0.3)", "--out", "out")
    assert code == 1
    assert "Theorem 2 [BROKEN]" in out
    assert "breaks the bound of Theorem 2" in errors

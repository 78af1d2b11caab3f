import numpy as np
import pytest
from scipy.stats import binomtest, norm

from edge.recognition.calibration import StrangerModel, site_calibration
from edge.recognition.rates import Rate, equal_error_rate, tpir_at


@pytest.mark.parametrize(("count", "of"), [(0, 200), (2, 2047), (50, 100), (7, 7)])
def test_intervals_are_wilsons(count, of):
    rate = Rate.measured(count, of)
    assert (rate.low, rate.high) == pytest.approx(binomtest(count, of).proportion_ci(method="wilson"), abs=1e-4)


def test_tpir_admits_no_more_strangers_than_asked():
    members, strangers = np.array([-np.inf, 97.5, 98.5, 200]), np.arange(100.0)
    assert [tpir_at(members, strangers, fpir) for fpir in (0, 0.01, 0.02)] == [0.25, 0.5, 0.75]


def test_eer_of_two_normal_distributions():
    rng = np.random.default_rng(0)
    assert equal_error_rate(rng.normal(2, 1, 50_000), rng.normal(0, 1, 50_000)) == pytest.approx(norm.sf(1), abs=0.005)


def test_a_pair_of_twins_shows_in_the_rate_but_does_not_move_the_threshold():
    usual = list(np.random.default_rng(0).normal(0.1, 0.05, 2000))
    with_twins = StrangerModel(usual + [0.9] * 10)
    assert with_twins.threshold_for(1e-3) == pytest.approx(norm.isf(1e-3, 0.1, 0.05), abs=0.01)
    assert with_twins.rate_at(0.5) == pytest.approx(10 / 2010)


@pytest.mark.parametrize("count", [30, 300])
def test_a_site_calibration_holds_on_unseen_strangers_with_a_long_tail(count):
    rng = np.random.default_rng(0)
    unseen = rng.gumbel(size=100_000)
    thresholds = [site_calibration(list(rng.gumbel(size=count)), 5).threshold for _ in range(50)]
    assert np.median([np.mean(unseen > threshold) for threshold in thresholds]) < 0.01

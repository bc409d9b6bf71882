"""A goal that the package does not know gets its runs, stops the study, and adds its answer."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import surrogate
from surrogate.inputs.design import sobol_points
from surrogate.planning.goal import Goal
from surrogate.results.request import Request

PEAK = np.array([0.3, 0.8])


class Highest(Goal):
    def propose(self, batch):
        fit, known = batch.decisions(["y"]).fit, batch.known
        candidates = sobol_points(known.inputs, len(known), 0, 4096)
        return candidates[np.argsort(-fit.mean(candidates)[:, 0])[: batch.room]]

    def shortfall(self, decisions, tolerance):
        return None if decisions.fit.runs.y.max() > -tolerance else "no run is near the top"

    def answer(self, result):
        return replace(result, study_notes=(*result.study_notes, f"The best run is {result.y.argmax() + 1}."))


def test_a_new_goal_needs_no_change_to_the_planner_or_the_study(monkeypatch):
    monkeypatch.setattr(Request, "goals", [Highest()])
    result = surrogate.analyze(lambda x: -np.sum((x - PEAK) ** 2), [stats.uniform()] * 2, runs=200, tolerance=2e-4)
    assert result.runs == 48 and result.chosen.sum() == 8
    assert result.x[result.chosen] == pytest.approx(np.tile(PEAK, (8, 1)), abs=0.04)
    assert result.notes[-1] == f"The best run is {np.flatnonzero(result.chosen)[0] + 1}."

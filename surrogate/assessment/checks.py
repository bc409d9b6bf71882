"""The checks on a fit that need no indices. They are all that quantiles and probabilities need."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from surrogate.arrays import BoolArray, FloatArray, IntArray
from surrogate.assessment.cross_validation import Validation
from surrogate.assessment.derived import judge_flat
from surrogate.assessment.levels import are_stepped, tied_values
from surrogate.assessment.noise import noise_laws, noise_profile
from surrogate.assessment.noise_law import NoiseLaw
from surrogate.assessment.outliers import judge_outliers
from surrogate.assessment.series import interpolation_error
from surrogate.assessment.surprises import surprising_extremes
from surrogate.assessment.verdict import Finding, concerning, judge_undefined
from surrogate.fit import Fit


@dataclass(frozen=True, eq=False, kw_only=True)
class Checks:
    """Of m outputs, on the standardised scale. What is not known, as in an older saved surrogate, is NaN or 0."""

    error: FloatArray  # (m,)
    noise: FloatArray  # as `noise_profile` gives it
    stepped: BoolArray  # (m,) the outputs that keep to the levels of their `Support`
    shown_noise: FloatArray  # (m,) the share of the variance that replicates show to be noise
    most_noise: FloatArray  # (m,) the upper end of that
    extremes: FloatArray  # (2, m) the least and the greatest run
    surprises: FloatArray  # (2, m) as `surprising_extremes` gives them
    interpolation_error: FloatArray  # (m,) as `Runs` has it
    ended_share: FloatArray  # (m,) as `Coverage` gives it
    unseen: float = np.nan  # and these three
    unseen_tail: float = np.nan
    relevant_share: float = 1.0
    runs: int = 0
    failed: int = 0
    faults: list[Finding] = field(default_factory=list)  # findings that concern every number, under any inputs
    gaps: list[Finding] = field(default_factory=list)  # those that do so under these inputs
    noise_laws: tuple[NoiseLaw | None, ...] = ()  # as the function of that name gives them
    noise_quantiles: FloatArray | None = None  # in their place, in a surrogate saved by 0.2.0
    ties: dict[int, list[float]] = field(default_factory=dict)  # the values that many runs share, by output
    is_complete: bool = False  # enough is known for quantiles and probabilities

    @classmethod
    def unknown(cls, outputs: int) -> "Checks":
        unknown, zeros = np.full(outputs, np.nan), np.zeros(outputs)
        return cls(
            error=unknown,
            noise=np.zeros((2, 1, outputs)),
            stepped=zeros > 0,
            shown_noise=unknown,
            most_noise=unknown,
            extremes=np.array([unknown, unknown]),
            surprises=np.array([unknown, unknown]),
            interpolation_error=zeros,
            ended_share=zeros,
        )

    def only(self, columns: IntArray) -> "Checks":
        arrays: dict[str, Any] = {
            name: each[..., columns] for name, each in vars(self).items() if isinstance(each, np.ndarray)
        }
        return replace(
            self,
            **arrays,
            faults=concerning(self.faults, columns),
            gaps=concerning(self.gaps, columns),
            ties={place: self.ties[k] for place, k in enumerate(columns.tolist()) if k in self.ties},
            noise_laws=tuple(self.noise_laws[k] for k in columns.tolist()) if self.noise_laws else (),
        )

    @property
    def unsound(self) -> list[Finding]:
        return [each for each in (*self.faults, *self.gaps) if each.fatal]


def check_fit(fit: Fit, validation: Validation) -> Checks:
    """Those that are the same under any inputs."""
    runs, scaling = fit.runs, fit.scaling
    faults = [*judge_outliers(fit, validation), *judge_undefined(runs.present.sum(axis=0), scaling.scale > 0)]
    faults.append(judge_flat(fit))
    stepped = are_stepped(fit, validation)
    laws = noise_laws(fit, validation, stepped)
    return replace(
        Checks.unknown(fit.outputs),
        runs=len(runs),
        failed=int(np.sum(~runs.good)),
        faults=[each for each in faults if each.outputs.any()],
        noise=noise_profile(validation, ~runs.adaptive, runs.stochastic),
        noise_laws=laws,
        stepped=stepped,
        extremes=extremes(fit),
        surprises=surprising_extremes(fit),
        ties=tied_values(fit, stepped, laws),
        interpolation_error=interpolation_error(runs, scaling),
        is_complete=True,
    )


def extremes(fit: Fit) -> FloatArray:
    return fit.scaling.standardise(np.array([np.fmin.reduce(fit.runs.y), np.fmax.reduce(fit.runs.y)]))

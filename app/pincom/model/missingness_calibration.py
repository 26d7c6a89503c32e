"""From the members' outputs to scores: the vote, confidence, levels and guards."""

from dataclasses import dataclass

from pincom.arrays import Bools, Floats, Ints
from pincom.model.combination import Combination
from pincom.model.confidence import Confidence, Levels, floored_logs
from pincom.model.curves import Curves
from pincom.model.jit import Indices, Matrix, Vector, kernel
from pincom.model.scores import Guard, MemberOutputs, Scores

LIKELY = 0.5
_UNLIKE_TRAINING, _LIKE_UNLABELLED = int(Guard.UNLIKE_TRAINING), int(Guard.LIKE_UNLABELLED)


@dataclass(frozen=True)
class MissingnessCalibration:
    """The calibration for rows that lack about as much as each other; see `Coverage`."""

    active: Bools  # (members,)
    confidence: Confidence
    levels: Levels
    pic: Curves
    distance_limits: Floats  # see `withhold`
    background_limit: float

    def scores(self, combination: Combination, outputs: MemberOutputs, guard: Ints) -> Scores:
        """`outputs` holds probabilities by now, and `guard` what `Coverage` found."""
        classes, pins, predicted, max_pin = combination.votes(outputs.by_class, self.active)
        logs = floored_logs(outputs.by_class)
        confidence, probabilities = self.confidence(logs, predicted, outputs.distances)
        guard, levels = withhold(
            guard,
            self.levels(confidence, predicted),
            predicted,
            confidence,
            outputs.distances,
            self.distance_limits,
            outputs.background,
            self.background_limit,
        )
        pic = self.pic.at(predicted, max_pin)
        return Scores(
            predicted, max_pin, pic, confidence, levels, guard, classes, pins, probabilities
        )


@kernel
def withhold(
    guard: Indices,
    levels: Matrix,
    predicted: Indices,
    confidence: Vector,
    distances: Matrix,
    limits: Vector,
    background: Vector,
    background_limit: float,
) -> tuple[Ints, Floats]:
    """Guard rows that are far from their class, or too like the unlabelled; zero the levels.

    Doubtful rows lie further out as a matter of course, so `limits` holds one distance for a
    confidence under `LIKELY` and one for the rest. Only the rest are held against the background.
    """
    guard, levels = guard.copy(), levels.copy()
    for row in range(len(guard)):
        likely = confidence[row] >= LIKELY
        if not guard[row] and distances[predicted[row], row] > limits[int(likely)]:
            guard[row] = _UNLIKE_TRAINING
        if not guard[row] and likely and background[row] > background_limit:
            guard[row] = _LIKE_UNLABELLED
        if guard[row]:
            levels[:, row] = 0.0
    return guard, levels

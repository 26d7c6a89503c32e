"""Fitted members as plain arrays. Each maps (features, rows) to (classes, rows)."""

from pincom.scoring.kernels.distance import KernelRidge, Neighbours
from pincom.scoring.kernels.foreign import Foreign
from pincom.scoring.kernels.forest import Forest
from pincom.scoring.kernels.hinges import Hinges
from pincom.scoring.kernels.linear import Linear, Quadratic
from pincom.scoring.kernels.nets import Nets
from pincom.scoring.kernels.svm import CoupledSvm

Kernel = (
    CoupledSvm | Foreign | Forest | Hinges | KernelRidge | Linear | Neighbours | Nets | Quadratic
)

"""Fitted members as plain arrays. Each maps (features, rows) to (classes, rows)."""

from pincom.model.kernels.distance import KernelRidge, Neighbours
from pincom.model.kernels.foreign import Foreign
from pincom.model.kernels.forest import Forest
from pincom.model.kernels.linear import Hinges, Linear, Quadratic
from pincom.model.kernels.nets import Nets
from pincom.model.kernels.svm import CoupledSvm

Kernel = (
    CoupledSvm | Foreign | Forest | Hinges | KernelRidge | Linear | Neighbours | Nets | Quadratic
)

"""What the user says about the inputs, as tabulated distributions and the copulas that join them."""

from surrogate.inputs.categorical import Categorical
from surrogate.inputs.forms import as_inputs
from surrogate.inputs.marginal import Marginal, Role
from surrogate.inputs.space import Inputs

__all__ = ["Categorical", "Inputs", "Marginal", "Role", "as_inputs"]

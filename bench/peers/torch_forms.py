"""What the PyTorch peers take and give."""

from collections.abc import Callable

import torch

Tensors = dict[str, torch.Tensor]
Call = Callable[[], torch.Tensor]
Forms = dict[str, Call]

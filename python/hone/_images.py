"""pyopencl's images, in the form of its arrays."""

from __future__ import annotations

import numpy as np
import pyopencl as cl

_TYPES = {
    cl.channel_type.FLOAT: np.float32,
    cl.channel_type.HALF_FLOAT: np.float16,
    cl.channel_type.UNORM_INT8: np.uint8,
    cl.channel_type.UNORM_INT16: np.uint16,
    cl.channel_type.SNORM_INT8: np.int8,
    cl.channel_type.SNORM_INT16: np.int16,
    cl.channel_type.UNSIGNED_INT8: np.uint8,
    cl.channel_type.UNSIGNED_INT16: np.uint16,
    cl.channel_type.UNSIGNED_INT32: np.uint32,
    cl.channel_type.SIGNED_INT8: np.int8,
    cl.channel_type.SIGNED_INT16: np.int16,
    cl.channel_type.SIGNED_INT32: np.int32,
}


class ImageOperand:
    offset = 0

    def __init__(self, name: str, image: object) -> None:
        if not isinstance(image, cl.Image) or image.format.channel_data_type not in _TYPES:
            raise TypeError(f"{name} must be a pyopencl image, whose channels are whole bytes")
        channels = image.format.channel_count
        self.base_data = image
        self.dtype = np.dtype(_TYPES[image.format.channel_data_type])
        self.shape = image.shape[::-1] + ((channels,) if channels > 1 else ())
        counts = [int(np.prod(self.shape[axis + 1 :])) for axis in range(len(self.shape))]
        self.strides = [count * self.dtype.itemsize for count in counts]
        self.events: list[cl.Event] = []

"""Each step runs a kernel of ours and array arithmetic. Usage: pyopencl_steps.py STEPS"""

import sys

import numpy as np
import pyopencl as cl
import pyopencl.array

SOURCE = "kernel void offset(global int *values) { values[get_global_id(0)] += get_global_id(0); }"

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
offset = cl.Program(context, SOURCE).build(cache_dir=False).offset
values = pyopencl.array.to_device(queue, np.zeros(256, np.int32))
for _ in range(int(sys.argv[1])):
    event = offset(queue, values.shape, None, values.data)
    doubled = values + values
print("sum", doubled.get().sum())
print("properties", queue.properties)
try:
    print(event.profile.end)
except cl.RuntimeError as error:
    print(error)

"""Each step multiplies two matrices. Usage: tinygrad_steps.py STEPS"""

import sys

from tinygrad import GlobalCounters, Tensor

matrix = Tensor([[1, 1], [1, 0]]).realize()
power = Tensor([[1, 0], [0, 1]]).realize()
GlobalCounters.reset()
for _ in range(int(sys.argv[1])):
    power = (power @ matrix).realize()
print("result", GlobalCounters.kernel_count, power.tolist())

"""Each step clears, draws three times and dispatches. Usage: moderngl_steps.py STEPS"""

import array
import sys

import moderngl

VERTEX = "#version 330\nin vec2 corner; void main() { gl_Position = vec4(corner, 0, 1); }"
FRAGMENT = "#version 330\nout vec4 colour; void main() { colour = vec4(1. / 255.); }"
COMPUTE = """#version 430
layout(local_size_x = 1) in;
layout(binding = 0) buffer Sums { uint sum; };
void main() { atomicAdd(sum, 1u); }
"""

context = moderngl.create_context(require=430, standalone=True, backend="egl")
target = context.simple_framebuffer((16, 16))
target.use()
context.enable(moderngl.BLEND)
context.blend_func = moderngl.ONE, moderngl.ONE
program = context.program(vertex_shader=VERTEX, fragment_shader=FRAGMENT)
corners = context.buffer(array.array("f", [-1, -1, 3, -1, -1, 3]))
triangle = context.vertex_array(program, [(corners, "2f", "corner")])
counter = context.compute_shader(COMPUTE)
sums = context.buffer(bytes(4))
sums.bind_to_storage_buffer(0)
query = context.query(samples=True, time=True)

for _ in range(int(sys.argv[1])):
    target.clear()
    triangle.render()
    with query:
        triangle.render(instances=2)
        triangle.render()
    context.finish()
    counter.run(2)
    context.memory_barrier()

print(array.array("I", sums.read())[0], query.samples, target.read()[0])
context.finish()

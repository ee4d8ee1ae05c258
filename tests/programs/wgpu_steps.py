"""Each step adds to a buffer three times and draws twice. Usage: wgpu_steps.py STEPS"""

import hashlib
import sys

import wgpu
from wgpu.backends.wgpu_native.extras import set_instance_extras

SHADERS = """
@group(0) @binding(0) var<storage, read_write> sums: array<u32>;

@compute @workgroup_size(64)
fn add(@builtin(global_invocation_id) id: vec3u) { sums[id.x] += id.x; }

@vertex
fn corner(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4f(f32(index & 1) * 2 - 1, f32(index >> 1) * 2 - 1, 0, 1);
}

@fragment
fn shade(@builtin(position) at: vec4f) -> @location(0) vec4f { return vec4f(at.xy / 64, 0, 1); }
"""

set_instance_extras(backends=["Vulkan"], flags=sys.argv[2:])
device = wgpu.gpu.request_adapter_sync().request_device_sync()
module = device.create_shader_module(code=SHADERS)
add = device.create_compute_pipeline(
    label="add", layout="auto", compute={"module": module, "entry_point": "add"}
)
triangle = device.create_render_pipeline(
    label="triangle",
    layout="auto",
    vertex={"module": module, "entry_point": "corner"},
    fragment={"module": module, "entry_point": "shade", "targets": [{"format": "rgba8unorm"}]},
)
sums = device.create_buffer(size=1024, usage="STORAGE|COPY_SRC")
bindings = device.create_bind_group(
    layout=add.get_bind_group_layout(0), entries=[{"binding": 0, "resource": {"buffer": sums}}]
)
size = (64, 64, 1)
target = device.create_texture(size=size, format="rgba8unorm", usage="RENDER_ATTACHMENT|COPY_SRC")
attachment = {"view": target.create_view(), "load_op": "clear", "store_op": "store"}

for _ in range(int(sys.argv[1])):
    encoder = device.create_command_encoder()
    compute = encoder.begin_compute_pass(label="simulate")
    compute.set_pipeline(add)
    compute.set_bind_group(0, bindings)
    for _ in range(3):
        compute.dispatch_workgroups(4)
    compute.end()
    render = encoder.begin_render_pass(label="paint", color_attachments=[attachment])
    render.set_pipeline(triangle)
    render.draw(3)
    render.draw(3)
    render.end()
    device.queue.submit([encoder.finish()])

pixels = device.queue.read_texture({"texture": target}, {"bytes_per_row": 256}, size)
print(sum(device.queue.read_buffer(sums).cast("I")), hashlib.sha256(pixels).hexdigest())

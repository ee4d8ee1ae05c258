"""One Vulkan pipeline, dispatched from the two lines that are marked."""

import wgpu

SHADER = """
@group(0) @binding(0) var<storage, read_write> cells: array<u32>;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
    for (var i = 0; i < 2000; i++) { cells[id.x] = cells[id.x] * 31u + 7u; }
}"""

device = wgpu.gpu.request_adapter_sync().request_device_sync()
stage = {"module": device.create_shader_module(code=SHADER), "entry_point": "main"}
pipeline = device.create_compute_pipeline(layout="auto", compute=stage)
cells = device.create_buffer(size=256, usage="STORAGE|COPY_SRC")
entries = [{"binding": 0, "resource": {"buffer": cells}}]
group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)


def encode(dispatches):
    encoder = device.create_command_encoder()
    work = encoder.begin_compute_pass()
    work.set_pipeline(pipeline)
    work.set_bind_group(0, group)
    for _ in range(dispatches):
        work.dispatch_workgroups(1)
    work.end()
    return encoder


# wgpu gives Vulkan the commands only as an encoder is finished.
for _ in range(100):
    first = encode(1).finish()  # light
    second = encode(3).finish()  # heavy
    device.queue.submit([first, second])
print(bytes(device.queue.read_buffer(cells, size=4)))

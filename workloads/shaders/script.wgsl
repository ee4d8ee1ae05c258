// The two kernels of a script. Each workgroup has four invocations.

@group(0) @binding(0) var<storage, read_write> cell: u32;

@compute @workgroup_size(2, 2)
fn a(@builtin(global_invocation_id) id: vec3u) {
    if all(id == vec3u()) {
        cell = cell * 31u + 1u;
    }
}

@compute @workgroup_size(2, 2)
fn b(@builtin(global_invocation_id) id: vec3u) {
    if all(id == vec3u()) {
        cell = cell * 17u + 2u;
    }
}

// Work whose length is set by a push constant. `bench/workload.rs` has the same loop.

var<immediate> size: u32;
@group(0) @binding(0) var<storage, read_write> sums: array<atomic<u32>>;

fn spin(seed: u32) -> u32 {
    var x = seed;
    for (var i = 0u; i < size; i++) {
        x = (x ^ (x >> 7u)) * 2654435761u + 1u;
    }
    return x;
}

// Atomic, so that dispatches need no barrier between them.
@compute @workgroup_size(64)
fn compute(@builtin(global_invocation_id) id: vec3u) {
    atomicAdd(&sums[id.x], spin(id.x));
}

@fragment
fn fragment(@builtin(position) position: vec4f) -> @location(0) f32 {
    return f32((spin(u32(position.x) + 64u * u32(position.y)) >> 30u) + 1u);
}

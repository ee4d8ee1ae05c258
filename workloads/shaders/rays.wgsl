enable wgpu_ray_tracing_pipeline;

@group(0) @binding(0) var<storage, read_write> sums: array<u32>;
@group(0) @binding(1) var scene: acceleration_structure;

var<ray_payload> sent: u32;
var<incoming_ray_payload> received: u32;

// Ray `x` runs along z from (x + 0.25, 0.25, 0).
@ray_generation
fn generate(@builtin(ray_invocation_id) id: vec3u) {
    let origin = vec3f(f32(id.x) + 0.25, 0.25, 0.0);
    sent = 0u;
    traceRay(scene, RayDesc(0u, 0xFFu, 0.0, 10.0, origin, vec3f(0.0, 0.0, 1.0)), &sent);
    sums[id.x] += sent;
}

@miss @incoming_payload(received)
fn miss() {
    received = 1u;
}

@closest_hit @incoming_payload(received)
fn hit() {
    received = 100u;
}

enable wgpu_mesh_shader;

struct Vertex {
    @builtin(position) position: vec4f,
}

struct Triangle {
    @builtin(triangle_indices) indices: vec3u,
}

struct Mesh {
    @builtin(vertices) vertices: array<Vertex, 3>,
    @builtin(primitives) triangles: array<Triangle, 1>,
    @builtin(vertex_count) vertex_count: u32,
    @builtin(primitive_count) triangle_count: u32,
}

var<workgroup> output: Mesh;

// Each workgroup covers the whole target once.
@mesh(output) @workgroup_size(1)
fn cover() {
    output.vertex_count = 3u;
    output.triangle_count = 1u;
    output.vertices[0].position = vec4f(-1.0, -1.0, 0.0, 1.0);
    output.vertices[1].position = vec4f(3.0, -1.0, 0.0, 1.0);
    output.vertices[2].position = vec4f(-1.0, 3.0, 0.0, 1.0);
    output.triangles[0].indices = vec3u(0u, 1u, 2u);
}

var<task_payload> payload: u32;

// Each workgroup starts two of the mesh shader's.
@task @payload(payload) @workgroup_size(1)
fn twice() -> @builtin(mesh_task_size) vec3u {
    return vec3u(2u, 1u, 1u);
}

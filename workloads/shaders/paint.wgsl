// Every triangle covers the whole target and adds `value` to it.

var<immediate> value: u32;

@vertex
fn cover(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    let corner = index % 3u;
    return vec4f(f32(corner & 1u) * 4.0 - 1.0, f32(corner >> 1u) * 4.0 - 1.0, 0.0, 1.0);
}

@fragment
fn fragment() -> @location(0) f32 {
    return f32(value);
}

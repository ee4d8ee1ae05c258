enable draw_index;

// As in `paint.wgsl`, but only the second draw of a multi-draw covers the target.
@vertex
fn cover(
    @builtin(vertex_index) index: u32,
    @builtin(draw_index) draw: u32,
) -> @builtin(position) vec4f {
    let corner = select(0u, index % 3u, draw == 1u);
    return vec4f(f32(corner & 1u) * 4.0 - 1.0, f32(corner >> 1u) * 4.0 - 1.0, 0.0, 1.0);
}

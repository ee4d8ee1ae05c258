var<immediate> value: u32;

@fragment
fn fragment(@builtin(view_index) view: u32) -> @location(0) f32 {
    return f32(value * (view + 1u));
}

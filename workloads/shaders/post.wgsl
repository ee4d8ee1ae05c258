// The demo's post-processing. Bloom is at half the size of the picture.

var<immediate> direction: vec2i;
@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(1) var bloom_out: texture_storage_2d<rgba16float, write>;
@group(0) @binding(2) var bloom: texture_2d<f32>;
@group(0) @binding(3) var picture: texture_storage_2d<rgba8unorm, write>;

@compute @workgroup_size(8, 8)
fn threshold(@builtin(global_invocation_id) id: vec3u) {
    textureStore(bloom_out, id.xy, max(textureLoad(source, 2u * id.xy, 0) - 1.0, vec4f()));
}

@compute @workgroup_size(8, 8)
fn blur(@builtin(global_invocation_id) id: vec3u) {
    let last = vec2i(textureDimensions(source)) - 1;
    var sum = vec4f();
    for (var tap = -4; tap <= 4; tap++) {
        let texel = clamp(vec2i(id.xy) + tap * direction, vec2i(), last);
        sum += f32(5 - abs(tap)) * textureLoad(source, texel, 0);
    }
    textureStore(bloom_out, id.xy, sum / 25.0);
}

@compute @workgroup_size(8, 8)
fn tonemap(@builtin(global_invocation_id) id: vec3u) {
    let light = textureLoad(source, id.xy, 0).rgb + textureLoad(bloom, id.xy / 2u, 0).rgb;
    textureStore(picture, id.xy, vec4f(sqrt(light / (1.0 + light)), 1.0));
}

// The demo's scene: one grid of triangles, bent into balls and hills.

struct Object {
    centre: vec3f,
    seen_from_light: u32,
}

struct Surface {
    @builtin(position) clip: vec4f,
    @location(0) world: vec3f,
    @location(1) normal: vec3f,
}

var<immediate> object: Object;
@group(0) @binding(0) var<storage> seconds: f32;
@group(0) @binding(1) var shadow_map: texture_depth_2d;

const PI = 3.14159265;
const UP = vec3f(0.0, 1.0, 0.0);

// The light shines straight down.
fn light_space(world: vec3f) -> vec3f {
    return vec3f(world.xz / 8.0, 0.5 - world.y / 16.0);
}

fn project(world: vec3f, normal: vec3f) -> Surface {
    if object.seen_from_light != 0u {
        return Surface(vec4f(light_space(world), 1.0), world, normal);
    }
    let eye = world - vec3f(0.0, 4.0, -12.0);
    return Surface(vec4f(eye.x, -1.8 * eye.y - 0.4 * eye.z, eye.z - 1.0, eye.z), world, normal);
}

@vertex
fn ball(@location(0) grid: vec2f) -> Surface {
    let angle = grid * vec2f(2.0 * PI, PI);
    let normal = vec3f(cos(angle.x) * sin(angle.y), cos(angle.y), sin(angle.x) * sin(angle.y));
    let bounce = abs(sin(3.0 * seconds + object.centre.x + object.centre.z));
    return project(object.centre + bounce * UP + 0.6 * normal, normal);
}

@vertex
fn hills(@location(0) grid: vec2f) -> Surface {
    let at = object.centre.xz + 8.0 * grid - 4.0;
    let height = object.centre.y + 0.3 * (sin(at.x) + sin(at.y));
    let normal = vec3f(-0.3 * cos(at.x), 1.0, -0.3 * cos(at.y));
    return project(vec3f(at.x, height, at.y), normal);
}

fn sunlight(world: vec3f) -> f32 {
    let at = light_space(world);
    let size = vec2i(textureDimensions(shadow_map));
    let centre = vec2i((0.5 * at.xy + 0.5) * vec2f(size));
    var open = 0.0;
    for (var tap = 0; tap < 9; tap++) {
        let texel = clamp(centre + vec2i(tap % 3, tap / 3) - 1, vec2i(), size - 1);
        open += step(at.z - 0.01, textureLoad(shadow_map, texel, 0));
    }
    return open / 9.0;
}

@fragment
fn matte(surface: Surface) -> @location(0) vec4f {
    let light = 0.2 + 2.0 * sunlight(surface.world) * max(normalize(surface.normal).y, 0.0);
    return vec4f(light * vec3f(0.5, 0.6, 0.3), 1.0);
}

@fragment
fn rippled(surface: Surface) -> @location(0) vec4f {
    var ripple = 0.0;
    for (var octave = 1.0; octave <= 8.0; octave += 1.0) {
        ripple += sin(octave * (length(surface.world.xz) - seconds)) / octave;
    }
    return vec4f((1.5 + 0.5 * ripple) * sunlight(surface.world) * vec3f(0.2, 0.4, 0.9), 1.0);
}

@fragment
fn sky(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
    return vec4f(mix(vec3f(0.3, 0.5, 1.2), vec3f(1.0), saturate(pixel.y / 100.0)), 1.0);
}

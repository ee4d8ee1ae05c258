// Shaders that need no memory bound.

// `build.rs` turns this literal into specialisation constant 0.
const SCALE = 0x5BECu;

var<workgroup> sum: atomic<u32>;

@compute @workgroup_size(64)
fn plain() {
    atomicAdd(&sum, 1u);
}

@compute @workgroup_size(64)
fn scaled(@builtin(local_invocation_index) index: u32) {
    atomicAdd(&sum, index * SCALE);
}

@fragment
fn fragment(@builtin(position) position: vec4f) {
    if position.x < 0.0 {
        discard;
    }
}

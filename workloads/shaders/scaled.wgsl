// Like `tally.wgsl`, with the value scaled by a specialisation constant.

// `build.rs` turns this literal into specialisation constant 0.
const SCALE = 0x5BECu;

var<immediate> value: u32;
@group(0) @binding(0) var<storage, read_write> tally: u32;

@compute @workgroup_size(1)
fn step() {
    tally = tally * 31u + value * SCALE;
}

// A running hash of dispatches, which changes if one is lost, repeated, resized or out of order.

var<immediate> value: u32;
@group(0) @binding(0) var<storage, read_write> tally: u32;

@compute @workgroup_size(1)
fn step(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u) {
    if all(group == vec3u()) {
        tally = tally * 31u + value * groups.x * groups.y * groups.z;
    }
}

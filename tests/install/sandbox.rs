//! A launcher that starts the program in a sandbox, as Steam does.

use gputime_tests::locate;

use super::read;
use super::user::User;

fn sandbox(kind: &str) -> Option<[&str; 5]> {
    locate::on_path("bwrap")?;
    Some(["bash", "-c", include_str!("sandbox.sh"), "sandbox.sh", kind])
}

fn installed(home: &str) -> Option<(User, std::path::PathBuf)> {
    let user = User::with_home(home)?;
    let gputime = user.download(&locate::built("dist/gputime/bin/gputime")?);
    Some((user, gputime))
}

#[test]
fn a_program_that_sees_only_the_home_folder_is_profiled() {
    let Some(((user, gputime), sandbox)) = installed("home").zip(sandbox("home-only")) else {
        return;
    };
    read(user.command("touch").arg("../hidden"));
    let look = ["sh", "-c", "test ! -e ../hidden && test -z \"$VK_LAYER_PATH\""];
    read(user.command("env").arg("VK_LAYER_PATH=/layers").args(sandbox).args(look));
    user.profiles_vkcube(&gputime, "cube.gputime".as_ref(), &sandbox);

    // OpenGL is reached through the preload, not the layer.
    let Some(_) = locate::on_path("glmark2") else { return };
    let glmark2 = ["glmark2", "--size", "64x64", "--benchmark", "build:nframes=10"];
    let Some(report) = user.profile(&gputime, "gl.gputime".as_ref(), &[sandbox, glmark2].concat())
    else {
        return;
    };
    assert_eq!(report.count("draw"), 10);
}

/// The space sends the probe to the temporary folder.
#[test]
fn steam_is_asked_for_a_probe_and_a_trace_outside_the_home_folder() {
    let Some(((user, gputime), sandbox)) = installed("my home").zip(sandbox("with-requests"))
    else {
        return;
    };
    user.profiles_vkcube(&gputime, &user.outside.path().join("a cube.gputime"), &sandbox);
}

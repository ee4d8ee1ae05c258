//! The program that runs scripts on each API.

use gputime_tests::{Program, Streams};
use tempfile::TempDir;

use crate::gl::scenario::build;
use crate::gl::stack::Stack;
use crate::opencl::platform::{Platform, Workshop};

const GL: &str = concat!(include_str!("c/words.h"), include_str!("c/gl.c"));
const OPENCL: &str = concat!(include_str!("c/words.h"), include_str!("c/opencl.c"));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    Vulkan,
    Gl,
    OpenCl,
    Cuda,
    Hip,
}

/// Makes a test of each function that takes an [`Api`], under the name of each API.
macro_rules! on_apis {
    (all: $($test:ident),+ $(,)?) => {
        on_apis!([vulkan Vulkan, gl Gl, opencl OpenCl, cuda Cuda, hip Hip]: $($test),+);
    };
    ([$($module:ident $api:ident),+]: $($test:ident),+ $(,)?) => {
        on_apis!(@each [$($module $api),+] [$($test),+]);
    };
    (@each [$($module:ident $api:ident),+] $tests:tt) => {
        $(on_apis!(@one $module $api $tests);)+
    };
    (@one $module:ident $api:ident [$($test:ident),+]) => {
        mod $module {
            $(#[test]
            fn $test() {
                super::$test(crate::script::Api::$api);
            })+
        }
    };
}
pub(crate) use on_apis;

/// The files that a program needs for as long as it may be run.
pub struct Home {
    pub folder: TempDir,
    pub streams: Option<Streams>,
    workshop: Workshop,
}

impl Home {
    pub fn new() -> Self {
        Self { folder: TempDir::new().unwrap(), streams: None, workshop: Workshop::new() }
    }

    pub fn program(&mut self, api: Api) -> Option<Program> {
        let mut on_streams =
            |args| Some(self.streams.insert(Streams::new()?).run(Program::workload(args)));
        match api {
            Api::Cuda => on_streams("cuda script"),
            Api::Hip => on_streams("hip script"),
            Api::Vulkan => Some(Program::workload("scenario script")),
            Api::Gl => {
                Stack::usual().run(Program::new(build(GL, &self.folder, &["-lEGL", "-lOpenGL"])?))
            }
            Api::OpenCl => {
                let program = Program::new(self.workshop.link("script", OPENCL, &[])?);
                self.workshop.on(Platform::usual()[0], program)
            }
        }
    }
}

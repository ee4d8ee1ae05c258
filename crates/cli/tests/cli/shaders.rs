//! What `report --by shader` prints.

use gputime_trace::*;
use serde_json::{Value, json};

use crate::fixture::{GELU, MS, Run, training};
use crate::{gputime, run};

fn report(traces: &[Run], by: &str, format: &str) -> String {
    let dir = tempfile::tempdir().unwrap();
    traces.iter().for_each(|trace| drop(trace.save(dir.path())));
    let ran = run(gputime(dir.path()).args(["report", ".", "--by", by, "--format", format]));
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    ran.stdout
}

fn rows(traces: &[Run], by: &str) -> Vec<Value> {
    let report: Value = serde_json::from_str(&report(traces, by, "json")).unwrap();
    report["rows"].as_array().unwrap().clone()
}

fn shaders() -> Vec<Shader> {
    let shader = |stage, name: &str| Shader {
        stage,
        hash: 7,
        entry_point: "main".into(),
        name: Some(name.into()),
    };
    vec![shader(Stage::Vertex, "src/sky.vert"), shader(Stage::Fragment, "src/sky.frag")]
}

/// Pipelines with the same shaders. Each takes as many milliseconds as it has registers.
fn pipelines(pid: u32, all: &[(&str, u64)]) -> Run {
    let mut run = Run::new(pid);
    for &(name, registers) in all {
        let program = run.program(Some(name), shaders());
        let executable = |(stage, registers): (Stage, u64)| Executable {
            name: format!("{}\x1b[2J", stage.name()),
            stages: vec![stage],
            subgroup_size: 64,
            statistics: vec![
                ("VGPRs".into(), Statistic::Unsigned(registers)),
                ("Spilled VGPRs".into(), Statistic::Unsigned(1)),
                ("Spilled SGPRs".into(), Statistic::Signed(2)),
                ("Code size".into(), Statistic::Unsigned(1500)),
                ("Cycles".into(), Statistic::Float(0.5_f64.to_bits())),
            ],
            files: Vec::new(),
        };
        let executables = [(Stage::Vertex, 8), (Stage::Fragment, registers)].map(executable).into();
        run.records.push(Record::Executables(Executables { program, executables }));
        let site = run.site(Kind::Draw, program, 3);
        let key = run.key(site);
        run.once(key, registers * MS);
    }
    let copy = run.command(Kind::Copy, "vkCmdCopyBuffer");
    run.once(copy, MS);
    run.end(0, 0);
    run
}

#[test]
fn a_row_has_the_pipelines_of_all_processes_and_the_dearest_first() {
    let traces = [pipelines(1, &[("day", 24), ("night", 32)]), pipelines(2, &[("day", 24)])];
    let [draws, copies] = &rows(&traces, "shader")[..] else { panic!("not two rows") };
    let ids: Vec<_> = shaders().iter().map(Shader::id).collect();
    assert_eq!(draws["shader"], format!("vs {} fs {}", ids[0], ids[1]));
    assert_eq!([&draws["count"], &draws["pipelines"]], [&json!(3), &json!(["day", "night"])]);
    let executables = draws["executables"].as_array().unwrap();
    assert_eq!((executables.len(), &executables[3]["statistics"]["Cycles"]), (4, &json!(0.5)));
    assert!(copies["shader"] == "vkCmdCopyBuffer" && copies["shaders"].is_null());
    assert_eq!(rows(&traces, "process,shader,frame").len(), 4);

    let table = report(&traces, "shader", "table");
    for part in ["vs 8 fs 24", "vs 3 fs 3", "vs 1.50 kB", "day, night (sky.vert, sky.frag)"] {
        assert!(table.contains(part), "{table}");
    }
}

#[test]
fn names_stay_text() {
    let traces = [pipelines(1, &[("=1\x1b[2J", 24)])];
    let all = ["table", "json", "csv"].map(|format| report(&traces, "shader", format));
    assert!(all.iter().all(|text| text.contains("[2J") && !text.contains('\x1b')), "{all:?}");
    assert!(all[2].contains("\"'=1") && all[2].contains(",vs 1500 fs 1500\n"), "{}", all[2]);
}

#[test]
fn a_kernel_has_the_id_of_its_symbol() {
    let key = format!("cs {}", ShaderId::of(&[GELU.as_bytes()]));
    let rows = rows(&[training()], "shader");
    let row = rows.iter().find(|row| row["shader"] == key).unwrap();
    assert!(row["shaders"][0]["name"].as_str().unwrap().contains("at::native::"), "{row:#}");
    let table = report(&[training()], "shader", "table");
    let line = table.lines().find(|line| line.contains(&key)).unwrap();
    assert!(line.ends_with("vectorized_elementwise_kernel<GeluCUDAKernelImpl>"), "{table}");
    assert!(table.contains("regs") && !table.contains("--shader-stats"), "{table}");
}

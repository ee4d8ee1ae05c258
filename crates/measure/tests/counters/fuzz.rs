//! Seeded nonsense as formulas and files. `GPUTIME_TEST_FULL` makes the runs longer.

use gputime_measure::counters::{Definitions, Value};

use crate::device::{catalog_of, derived};

fn cases(quick: u32) -> u32 {
    if std::env::var_os("GPUTIME_TEST_FULL").is_some() { quick * 100 } else { quick }
}

/// Returns whether the file was taken. If it was, `x` has a finite value or none.
fn is_taken(built_in: &Definitions, text: &str) -> bool {
    let mut definitions = built_in.clone();
    if let Err(error) = definitions.add_text("mine.toml", text) {
        assert!(error.to_string().starts_with("mine.toml: "), "{error}");
        return false;
    }
    for plan in catalog_of(definitions).0.plan(["x"]).iter() {
        for value in plan.evaluate(&[0, u64::MAX].map(Value::U64).map(Some)) {
            assert!(!matches!(value, Some(Value::F64(it)) if !it.is_finite()), "{text}");
        }
    }
    true
}

#[test]
fn any_formula_is_refused_or_gives_a_finite_value_or_none() {
    let operands =
        ["0", "1", "0", "1", "2", "(0)", "(-1)", "(1e308)", "(NaN)", "num_cus", "(", "é"];
    let folds = ["+", "-", "*", "/", "ifnotzero", ""];
    let wide = "min max sum avg comparemax vecsum vecsub vecdiv scalarSub scalarMul scalarDiv";
    let widths =
        ["", "0", "1", "2", "2", "3", "4096", "9223372036854775808", "18446744073709551615"];
    let (mut random, built_in, mut taken) =
        (fastrand::Rng::with_seed(1), Definitions::built_in(), 0);
    for _ in 0..cases(1500) {
        let mut terms = Vec::new();
        for _ in 0..random.u8(1..3) {
            terms.extend(
                (0..random.u8(1..4)).flat_map(|_| random.choice(operands)).map(String::from),
            );
            let (name, width) =
                (random.choice(Vec::from_iter(wide.split(' '))), random.choice(widths));
            let fold = random.choice(folds).unwrap().to_owned();
            terms.push(if random.bool() { fold } else { [name.unwrap(), width.unwrap()].concat() });
        }
        taken += u32::from(is_taken(&built_in, &derived("x", "a0 b0", &terms.join(","))));
    }
    assert!(taken > cases(15), "{taken}");
}

#[test]
fn a_file_with_lines_and_letters_moved_about_is_taken_or_refused_by_name() {
    let sound = [
        "[presets]\nmine = [\"x\", \"y\"]\n".into(),
        derived("y", "a0 b0", "0,1,/") + "unit = \"percent\"\ntype = \"f64\"\n",
        derived("x", "y", "0,(100),*"),
    ];
    let (mut random, built_in, mut taken) =
        (fastrand::Rng::with_seed(2), Definitions::built_in(), 0);
    for _ in 0..cases(1000) {
        let separator = random.choice(["", "\n", "\""]).unwrap();
        let whole = sound.concat();
        let mut parts = Vec::from_iter(whole.split(separator));
        let (from, to) = (random.usize(..parts.len()), random.usize(..parts.len()));
        parts[to] = random.choice([parts[from], "", "x", "\u{feff}"]).unwrap();
        taken += u32::from(is_taken(&built_in, &parts.join(separator)));
    }
    assert!(taken > cases(10), "{taken}");
}

//! INTEL_MEASURE's CSV, and the rules that hold for all of it.

use std::collections::BTreeMap;

/// No test runs this long, and a clock that wrapped or was never subtracted reads more.
const LONGEST_US: f64 = 180e6;

const IDS: [&str; 9] = ["vs", "tcs", "tes", "gs", "fs", "cs", "ms", "ts", "framebuffer"];
const TIMES: [&str; 4] = ["draw_start", "draw_end", "idle_us", "time_us"];

type Row = BTreeMap<String, String>;

pub struct Rows {
    pub header: String,
    rows: Vec<Row>,
    text: String,
}

impl Rows {
    pub const CLASSIC: &str = "draw_start,draw_end,frame,batch,event_index,event_count,type,count,\
        vs,tcs,tes,gs,fs,cs,ms,ts,framebuffer,idle_us,time_us";
    pub const NEWEST: &str = "draw_start,draw_end,frame,batch,batch_size,renderpass,event_index,\
        event_count,type,count,vs,tcs,tes,gs,fs,cs,ms,ts,idle_us,time_us";
    pub const CPU: &str = "draw_start,frame,batch,batch_size,event_index,event_count,type,count";

    /// The text must hold a header, well-formed rows, and nothing else.
    #[track_caller]
    pub fn parse(text: &str) -> Self {
        let mut lines = text.lines();
        let header = lines.next().unwrap_or_default().to_owned();
        assert!([Self::CLASSIC, Self::NEWEST, Self::CPU].contains(&&*header), "header: {text}");
        assert!(text.ends_with('\n'), "the last row is cut short: {text}");
        let mut rows = Vec::new();
        for line in lines {
            assert_eq!(line.split(',').count(), header.split(',').count(), "{line}");
            let cells = header.split(',').zip(line.split(','));
            let row: Row = cells.map(|(column, cell)| (column.into(), cell.into())).collect();
            assert_eq!(fault_in(&row), None, "{header}\n{line}");
            rows.push(row);
        }
        let rows = Self { header, rows, text: text.into() };
        let first_idle =
            rows.rows.iter().filter_map(|row| row.get("idle_us")).find(|it| !it.is_empty());
        assert!(first_idle.is_none_or(|idle| idle == "0.000"), "the first idle: {text}");
        rows
    }

    pub fn only(mut self, column: &str, keep: impl Fn(&str) -> bool) -> Self {
        self.rows.retain(|row| keep(&row[column]));
        self
    }

    pub fn column(&self, column: &str) -> Vec<&str> {
        self.rows.iter().map(|row| row[column].as_str()).collect()
    }

    #[track_caller]
    pub fn numbers(&self, column: &str) -> Vec<f64> {
        let cells = self.column(column).into_iter();
        cells
            .map(|cell| cell.parse().unwrap_or_else(|_| panic!("{column}: {}", self.text)))
            .collect()
    }

    /// These columns of each row. No test can know an id, so each gets a letter as it first
    /// appears: capitals for shaders, small ones for framebuffers, and `-` for none. The column
    /// `shaders` lists those in use, as in `vs=A fs=B`, and `timed` is `yes` or `no`.
    pub fn cells(&self, columns: &str) -> Vec<String> {
        let mut seen = [Vec::new(), Vec::new()];
        let mut letter = |column: &str, row: &Row| {
            if row[column] == "0x0" {
                return '-';
            }
            let (first, seen) = match column {
                "framebuffer" => (b'a', &mut seen[0]),
                _ => (b'A', &mut seen[1]),
            };
            if !seen.contains(&row[column]) {
                seen.push(row[column].clone());
            }
            char::from(first + seen.iter().position(|id| *id == row[column]).unwrap() as u8)
        };
        let mut cell = |column: &str, row: &Row| match column {
            "timed" => if row["time_us"].is_empty() { "no" } else { "yes" }.into(),
            "shaders" => {
                let used = IDS[..8].iter().filter(|&&stage| row[stage] != "0x0");
                Vec::from_iter(used.map(|stage| format!("{stage}={}", letter(stage, row))))
                    .join(" ")
            }
            _ if IDS.contains(&column) => letter(column, row).into(),
            _ => row[column].clone(),
        };
        let line = |row| Vec::from_iter(columns.split(',').map(|it| cell(it, row))).join(",");
        self.rows.iter().map(line).collect()
    }

    /// These are all the rows, as [`Self::cells`] gives them.
    #[track_caller]
    pub fn expect<S: AsRef<str>>(&self, columns: &str, expected: impl IntoIterator<Item = S>) {
        let expected: Vec<_> = expected.into_iter().map(|row| row.as_ref().to_owned()).collect();
        let found = self.cells(columns);
        let same = found.iter().zip(&expected).take_while(|(found, row)| found == row).count();
        let near =
            |rows: &[String]| rows[same.saturating_sub(3)..rows.len().min(same + 9)].join("\n");
        assert!(
            found == expected,
            "{columns}: row {same} differs\n--- {} found\n{}\n--- {} expected\n{}",
            found.len(),
            near(&found),
            expected.len(),
            near(&expected),
        );
    }

    pub fn untimed(&self) -> usize {
        self.rows.iter().filter(|row| row.get("time_us").is_some_and(String::is_empty)).count()
    }

    /// All but the times, which differ from run to run.
    pub fn without_times(&self) -> Vec<String> {
        let columns = self.header.split(',').filter(|column| !TIMES.contains(column));
        let columns: Vec<_> = columns.filter(|&column| column != "framebuffer").collect();
        let line = |row: &Row| Vec::from_iter(columns.iter().map(|&it| &*row[it])).join(",");
        self.rows.iter().map(line).collect()
    }
}

fn fault_in(row: &Row) -> Option<&str> {
    let has_times = row.get("time_us").is_none_or(|time| !time.is_empty());
    let is_good = |column: &str, cell: &str| match column {
        _ if TIMES.contains(&column) && !has_times => cell.is_empty(),
        "type" => !cell.is_empty() && cell.bytes().all(|it| it.is_ascii_lowercase() || it == b' '),
        "batch_size" => cell == "0",
        "idle_us" | "time_us" => cell.parse().is_ok_and(|us: f64| {
            us.is_sign_positive() && us < LONGEST_US && format!("{us:.3}") == cell
        }),
        _ if IDS.contains(&column) => u64::from_str_radix(cell.trim_start_matches("0x"), 16)
            .is_ok_and(|id| {
                format!("{id:#x}") == cell && (id >> 32 == 0 || column == "framebuffer")
            }),
        _ => cell.parse().is_ok_and(|number: u64| number.to_string() == cell),
    };
    let ticks = |column| row.get(column).and_then(|cell| cell.parse::<u64>().ok());
    let runs_backwards = ticks("draw_end").is_some_and(|end| Some(end) < ticks("draw_start"));
    let bad = row.iter().find(|(column, cell)| !is_good(column, cell));
    bad.map(|(column, _)| column.as_str()).or(runs_backwards.then_some("draw_end"))
}

//! A comparison as one static page.

use gputime_analysis::compare::{Change, Comparison, RowChange, SideSummary, Sides, Verdict};

use super::markdown::capitalised;
use super::view::{self, COLUMNS};
use crate::print;
use crate::print::text::{inert, shorten};

const STYLE: &str = concat!(include_str!("../../page/theme.css"), include_str!("page.css"));
const USUAL_ROWS: usize = 200;
const NAME_WIDTH: usize = 90;
const LONGEST_TEXT: usize = 2000;
/// The bars of intervals reach this many thresholds either way, at least and at most.
const REACHES: [f64; 2] = [2.0, 30.0];

pub fn page(comparison: &Comparison, top: Option<usize>) -> String {
    let (title, tone) = (capitalised(view::title(comparison.verdict)), tone(comparison.verdict));
    let reason = capitalised(&view::reason(comparison));
    let [base, new] = comparison.sides.both();
    let (base, new) = (side("base", base), side("new", new));
    let (total, rows) = (total(comparison), rows(comparison, top.unwrap_or(USUAL_ROWS)));
    let notes = list("notes", &comparison.notes);
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title} · gputime</title>
<style>{STYLE}</style>
<main>
<header class="card verdict {tone}"><h1>{title}</h1><p>{reason}.</p>{notes}</header>
<div class="sides">{base}{new}</div>
{total}
{rows}
</main>
</html>
"#
    )
}

fn escaped(text: &str) -> String {
    let text = inert(text).replace('&', "&amp;").replace('"', "&quot;");
    text.replace('<', "&lt;").replace('>', "&gt;")
}

fn tone(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Pass => "good",
        Verdict::Inconclusive => "warn",
        Verdict::Regression => "bad",
    }
}

fn list(class: &str, lines: &[String]) -> String {
    let item = |line: &String| format!("<li>{}.</li>", escaped(&capitalised(line)));
    format!(r#"<ul class="{class}">{}</ul>"#, String::from_iter(lines.iter().map(item)))
}

fn side(name: &str, side: &SideSummary) -> String {
    let devices = side.devices.iter().map(|device| format!("{}, {}", device.name, device.driver));
    let facts = devices.chain(side.health.as_ref().map(print::health));
    let facts = String::from_iter(facts.map(|fact| format!("<p>{}</p>", escaped(&fact))));
    let (heading, runs) = (capitalised(name), view::runs(side));
    let command = escaped(&shorten(&side.command, LONGEST_TEXT));
    format!(
        r#"<section class="card"><h2><i class="key {name}"></i>{heading} <span class="muted">{runs}</span></h2>
<code>{command}</code><div class="muted">{facts}</div></section>"#
    )
}

fn total(comparison: &Comparison) -> String {
    let total = &comparison.total;
    let figure = |change: &Change, by: &str| {
        let (percent, interval) = (view::percent(change.change_pct), view::interval(change));
        let [base, new] = [change.base_ns, change.new_ns].map(view::time);
        format!(
            r#"<div><p class="muted">{by}</p><p class="large">{percent}</p>
<p>{base} → {new}</p><p class="muted">{interval}</p></div>"#
        )
    };
    let (mean, p10) =
        (figure(&total.mean, "Measured"), figure(&total.p10, "By p10, the quick executions"));
    let (name, unit) = (view::total_name(comparison), view::unit(comparison));
    let [least, most] = span(&total.runs_ns).map(view::time);
    let dots = dots(&total.runs_ns);
    format!(
        r#"<section class="card"><h2>{name} <span class="muted">{unit}</span></h2><div class="total">{mean}{p10}
<figure>{dots}<figcaption class="muted"><span>{least}</span><span>each dot is a run</span><span>{most}</span></figcaption></figure>
</div></section>"#
    )
}

fn rows(comparison: &Comparison, top: usize) -> String {
    let rows = view::shown(comparison, Some(top));
    let widest = rows.iter().filter(|row| row.verdict == Verdict::Regression);
    let widest =
        widest.filter_map(view::change_of).map(|it| it.change_pct_high).fold(0.0, f64::max);
    let [least, most] = REACHES.map(|times| times * comparison.threshold_pct);
    let reach = (1.1 * widest).clamp(least, most);
    let named = rows.iter().zip(view::names(rows, NAME_WIDTH));
    let body = String::from_iter(named.map(|(one, name)| row(one, &name, reach)));
    let mut headings =
        Vec::from_iter(COLUMNS.iter().enumerate().map(|(at, it)| cell("th", at, it)));
    headings.insert(3, format!("<th>-{reach:.0}% to +{reach:.0}%, and the threshold</th>"));
    let (headings, legend) =
        (headings.concat(), list("legend muted", &view::legend(comparison, rows)));
    format!(
        r#"<section class="card"><h2>Rows</h2><div class="scroll" tabindex="0"><table>
<thead><tr><th>name</th>{headings}<th>runs</th></tr></thead>
<tbody>{body}</tbody></table></div>{legend}</section>"#
    )
}

fn cell(tag: &str, column: usize, content: &str) -> String {
    let class = if view::is_text(column) { "" } else { r#" class="figure""# };
    format!("<{tag}{class}>{content}</{tag}>")
}

fn row(row: &RowChange, name: &str, reach: f64) -> String {
    let (mut cells, tone) = (view::cells(row), tone(row.verdict));
    cells[0] = format!(r#"<span class="badge {tone}">{}</span>"#, cells[0].to_lowercase());
    let mut cells = Vec::from_iter(cells.iter().enumerate().map(|(at, it)| cell("td", at, it)));
    let bar = view::change_of(row).map(|change| bar(&change, row.threshold_pct, reach));
    cells.insert(3, format!(r#"<td class="{tone}">{}</td>"#, bar.unwrap_or_default()));
    let was = row.base_name.as_ref().map(|base| format!("was {}", shorten(base, NAME_WIDTH)));
    let details = was.into_iter().chain(view::compiled(row));
    let details = details.map(|text| format!(r#"<p class="muted">{}</p>"#, escaped(&text)));
    let [whole, name] = [&shorten(&row.name, LONGEST_TEXT), name].map(escaped);
    let (details, cells, dots) = (String::from_iter(details), cells.concat(), dots(&row.runs_ns));
    format!(
        "<tr><td title=\"{whole}\"><code>{name}</code>{details}</td>{cells}<td>{dots}</td></tr>\n"
    )
}

fn bar(change: &Change, threshold_pct: Option<f64>, reach: f64) -> String {
    let x = |pct: f64| format!("{:.1}%", 50.0 + 48.0 * (pct / reach).clamp(-1.0, 1.0));
    let upright = |class, pct| {
        format!(r#"<line class="{class}" x1="{0}" x2="{0}" y1="0" y2="100%"/>"#, x(pct))
    };
    let limit = threshold_pct.filter(|&pct| pct <= reach).map(|pct| upright("limit", pct));
    let (zero, limit) = (upright("zero", 0.0), limit.unwrap_or_default());
    let [low, middle, high] =
        [change.change_pct_low, change.change_pct, change.change_pct_high].map(x);
    format!(
        r#"<svg class="bar" aria-hidden="true">{zero}{limit}<line x1="{low}" x2="{high}" y1="50%" y2="50%"/><circle cx="{middle}" cy="50%"/></svg>"#
    )
}

fn span(runs: &Sides<Vec<f64>>) -> [f64; 2] {
    let all = || runs.both().into_iter().flatten().copied();
    [f64::min, f64::max].map(|pick| all().reduce(pick).unwrap_or(0.0))
}

/// The base's runs above the new side's, from the quickest of all to the slowest.
fn dots(runs: &Sides<Vec<f64>>) -> String {
    let [least, most] = span(runs);
    let mut dots = String::new();
    for (side, y, runs) in [("base", 28, &runs.base), ("new", 72, &runs.new)] {
        for &ns in runs {
            let x = 5.0 + 90.0 * if most > least { (ns - least) / (most - least) } else { 0.5 };
            let title = format!("<title>{side}: {}</title>", view::time(ns));
            dots += &format!(r#"<circle class="{side}" cx="{x:.1}%" cy="{y}%">{title}</circle>"#);
        }
    }
    format!(r#"<svg class="dots" role="img" aria-label="the time of each run">{dots}</svg>"#)
}
